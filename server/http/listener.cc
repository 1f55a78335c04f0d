#include "server/http/listener.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/limits.h"
#include "server/base/workers.h"

namespace firn::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::use_awaitable;
using asio::ip::tcp;
using Parser = beast::http::request_parser<beast::http::string_body>;
using Instant = std::chrono::steady_clock::time_point;

// For a request to arrive, and for its answer to be taken.
constexpr std::chrono::seconds kTimeout(120);
// For a client that has been refused to stop sending, and read why.
constexpr std::chrono::seconds kLingerTime(5);
constexpr std::chrono::milliseconds kAcceptRetryDelay(100);
constexpr std::chrono::milliseconds kDrainPoll(5);
// Requests beyond this many wait their turn.
constexpr size_t kMaxThreads = 256;
// The longest names, percent-encoded, and a large token.
constexpr uint32_t kMaxHeaderBytes = 64 << 10;
// Beast reads no more at a time than its buffer has room for.
constexpr size_t kReadBytes = 16 << 10;

Request ToRequest(beast::http::request<beast::http::string_body> message) {
  std::string target = message.target();
  // As it is sent to a proxy.
  if (target.starts_with("http://") || target.starts_with("https://")) {
    target.erase(0, target.find('/', target.find(':') + 3));
  }
  const size_t mark = target.find('?');
  Request request{.method = message.method_string(),
                  .path = target.substr(0, mark),
                  .query = mark == std::string::npos ? "" : target.substr(mark + 1),
                  .body = std::move(message.body())};
  for (const auto& field : message) {
    std::string& value = request.headers[absl::AsciiStrToLower(std::string(field.name_string()))];
    absl::StrAppend(&value, value.empty() ? "" : ",", std::string(field.value()));
  }
  return request;
}

asio::awaitable<void> Send(beast::tcp_stream& stream, Response answer, bool head, bool keep_alive) {
  const std::string& body = answer.kept_body ? *answer.kept_body : answer.body;
  beast::http::response<beast::http::span_body<const char>> response;
  response.result(answer.status);
  response.set(beast::http::field::connection, keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : answer.headers) response.set(name, value);
  if (answer.status != 204 && answer.status != 304) {
    response.set(beast::http::field::content_type, answer.content_type);
    response.content_length(body.size());
    if (!head) response.body() = {body.data(), body.size()};
  }
  stream.expires_after(kTimeout);
  co_await beast::http::async_write(stream, response, use_awaitable);
}

// Reads what follows the header.
asio::awaitable<beast::error_code> ReadBody(beast::tcp_stream& stream, beast::flat_buffer& buffer,
                                            Parser& parser) {
  stream.expires_after(kTimeout);
  if (beast::iequals(parser.get()[beast::http::field::expect], "100-continue")) {
    beast::http::response<beast::http::empty_body> go_on(beast::http::status::continue_, 11);
    co_await beast::http::async_write(stream, go_on, use_awaitable);
  }
  beast::error_code error;
  if (!parser.is_done()) {
    co_await beast::http::async_read(stream, buffer, parser,
                                     asio::redirect_error(use_awaitable, error));
  }
  co_return error;
}

class BeastListener final : public Listener {
 public:
  BeastListener(const std::string& host, int port, Handlers handlers)
      : handlers_(std::move(handlers)),
        acceptor_(io_, *tcp::resolver(io_).resolve(host, std::to_string(port)).begin()),
        port_(acceptor_.local_endpoint().port()) {
    asio::co_spawn(io_, Accept(), asio::detached);
    thread_ = std::thread([this] { io_.run(); });
  }

  ~BeastListener() override {  // NOLINT(bugprone-exception-escape): only for want of memory.
    Drain();
    while (under_way_ > 0 && std::chrono::steady_clock::now() < drain_deadline_) {
      std::this_thread::sleep_for(kDrainPoll);
    }
    io_.stop();
    thread_.join();
  }

  void Drain() final {
    if (draining_.exchange(true)) return;
    drain_deadline_ = std::chrono::steady_clock::now() + limits::kDrainTime;
    asio::post(io_, [this] { acceptor_.close(); });
  }

  int port() const override { return port_; }

 private:
  asio::awaitable<void> Accept() {
    asio::steady_timer pause(io_);
    while (acceptor_.is_open()) {
      beast::error_code error;
      tcp::socket socket =
          co_await acceptor_.async_accept(asio::redirect_error(use_awaitable, error));
      if (!error) error = socket.set_option(tcp::no_delay(true), error);
      if (!error) {
        asio::co_spawn(io_, Serve(std::move(socket)), asio::detached);
        continue;
      }
      pause.expires_after(kAcceptRetryDelay);  // Most likely out of file descriptors.
      co_await pause.async_wait(use_awaitable);
    }
  }

  // Ends with an exception, which is dropped, when the peer leaves or stalls.
  asio::awaitable<void> Serve(tcp::socket socket) {
    beast::tcp_stream stream(std::move(socket));
    beast::flat_buffer buffer;
    buffer.reserve(kReadBytes);
    for (bool keep_alive = true; keep_alive;) {
      Parser parser;
      parser.header_limit(kMaxHeaderBytes);
      parser.body_limit(limits::kMaxBodyBytes);
      stream.expires_after(kTimeout);
      beast::error_code error;
      co_await beast::http::async_read_header(stream, buffer, parser,
                                              asio::redirect_error(use_awaitable, error));
      ++under_way_;
      const absl::Cleanup done = [this] { --under_way_; };
      if (!error) error = co_await ReadBody(stream, buffer, parser);
      if (error) co_return co_await Reject(stream, error);

      keep_alive = parser.keep_alive();
      const Request request = ToRequest(parser.release());
      Response response = co_await Answer(request);
      keep_alive = keep_alive && !draining_;
      co_await Send(stream, std::move(response), request.method == "HEAD", keep_alive);
    }
  }

  // Runs the handler on a worker, and resumes here.
  asio::awaitable<Response> Answer(const Request& request) {
    Response response;
    asio::steady_timer answered(io_, Instant::max());
    workers_.Run([&] {
      try {
        response = handlers_.answer(request);
      } catch (const std::exception& error) {
        response = handlers_.fail(500, error.what());
      }
      asio::post(io_, [&] { answered.cancel(); });
    });
    beast::error_code cancelled;
    co_await answered.async_wait(asio::redirect_error(use_awaitable, cancelled));
    co_return response;
  }

  asio::awaitable<void> Reject(beast::tcp_stream& stream, beast::error_code error) const {
    using enum beast::http::error;
    if (error.category() != make_error_code(body_limit).category() || error == end_of_stream ||
        error == partial_message) {
      co_return;
    }
    Response response = handlers_.fail(400, "not HTTP: " + error.message());
    if (error == body_limit) {
      response = handlers_.fail(
          413, absl::StrCat("the body is larger than ", limits::kMaxBodyBytes >> 20, " MiB"));
    } else if (error == header_limit) {
      response = handlers_.fail(
          431, absl::StrCat("the header is larger than ", kMaxHeaderBytes >> 10, " KiB"));
    }
    co_await Send(stream, std::move(response), /*head=*/false, /*keep_alive=*/false);
    // Closing with unread bytes would reset the connection, and lose the answer.
    stream.socket().shutdown(tcp::socket::shutdown_send);
    stream.expires_after(kLingerTime);
    std::string unread(kReadBytes, '\0');
    while (true) co_await stream.async_read_some(asio::buffer(unread), use_awaitable);
  }

  const Handlers handlers_;
  std::atomic<int> under_way_ = 0;
  std::atomic<bool> draining_ = false;
  Instant drain_deadline_;
  asio::io_context io_{1};
  // After `io_`, so that its jobs end before the connections that they refer to.
  Workers workers_{kMaxThreads};
  tcp::acceptor acceptor_;
  int port_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const std::string& host, int port,
                                                          Handlers handlers) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  try {
    return std::make_unique<BeastListener>(bare, port, std::move(handlers));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(error.code().message());
  }
}

}  // namespace firn::http
