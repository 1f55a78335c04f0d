// A plain HTTP/1.1 server.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace firn::http {

struct Request {
  std::string method;
  std::string path;  // Without the query, and not decoded.
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// Runs on the listener's one thread, so it must not block.
using Handler = std::function<Response(const Request&)>;

class Listener {
 public:
  // Port 0 takes any free one.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const std::string& host, int port,
                                                         Handler handler);
  // Closes every connection.
  virtual ~Listener() = default;

  virtual int port() const = 0;
};

}  // namespace firn::http
