#include "server/http/listener.h"

#include <chrono>
#include <thread>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>

#include "absl/strings/strip.h"

namespace firn::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::use_awaitable;
using asio::ip::tcp;

constexpr std::chrono::seconds kIdleTimeout(60);
constexpr std::chrono::milliseconds kAcceptRetryDelay(100);

class BeastListener final : public Listener {
 public:
  BeastListener(const std::string& host, int port, Handler handler)
      : handler_(std::move(handler)),
        acceptor_(io_, *tcp::resolver(io_).resolve(host, std::to_string(port)).begin()),
        port_(acceptor_.local_endpoint().port()) {
    asio::co_spawn(io_, Accept(), asio::detached);
    thread_ = std::thread([this] { io_.run(); });
  }

  ~BeastListener() override {
    io_.stop();
    thread_.join();
  }

  int port() const override { return port_; }

 private:
  asio::awaitable<void> Accept() {
    asio::steady_timer pause(io_);
    while (true) {
      try {
        tcp::socket socket = co_await acceptor_.async_accept(use_awaitable);
        asio::co_spawn(io_, Serve(std::move(socket)), asio::detached);
        continue;
      } catch (const boost::system::system_error&) {
        pause.expires_after(kAcceptRetryDelay);  // Most likely out of file descriptors.
      }
      co_await pause.async_wait(use_awaitable);
    }
  }

  // Ends with an exception, which is dropped, when the peer leaves, stalls or talks nonsense.
  asio::awaitable<void> Serve(tcp::socket socket) {
    beast::tcp_stream stream(std::move(socket));
    beast::flat_buffer buffer;
    for (bool keep_alive = true; keep_alive;) {
      stream.expires_after(kIdleTimeout);
      beast::http::request<beast::http::string_body> request;
      co_await beast::http::async_read(stream, buffer, request, use_awaitable);
      auto response = Respond(request);
      keep_alive = response.keep_alive();
      co_await beast::http::async_write(stream, response, use_awaitable);
    }
  }

  beast::http::response<beast::http::string_body> Respond(
      const beast::http::request<beast::http::string_body>& request) const {
    const std::string target = request.target();
    Response answer = handler_({request.method_string(), target.substr(0, target.find('?'))});
    beast::http::response<beast::http::string_body> response;
    response.version(request.version());
    response.result(answer.status);
    response.keep_alive(request.keep_alive());
    response.set(beast::http::field::content_type, answer.content_type);
    response.content_length(answer.body.size());
    if (request.method() != beast::http::verb::head) response.body() = std::move(answer.body);
    return response;
  }

  Handler handler_;
  asio::io_context io_;
  tcp::acceptor acceptor_;
  int port_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const std::string& host, int port,
                                                          Handler handler) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  try {
    return std::make_unique<BeastListener>(bare, port, std::move(handler));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(error.code().message());
  }
}

}  // namespace firn::http
