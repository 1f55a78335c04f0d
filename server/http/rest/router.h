#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/auth/gate.h"
#include "server/http/transport/message.h"

namespace firn::catalog {
class Catalog;
}

namespace firn::http::rest {

// The Iceberg REST catalog protocol, and the console's calls. It only translates between HTTP and
// the catalog. Thread-safe.
class Router {
 public:
  // `grpc_address` is where clients are told to find the gRPC port, as HOST:PORT. Without a host,
  // it is on the host that they reach this port by.
  Router(catalog::Catalog& catalog, auth::Gate& gate, std::string grpc_address);
  ~Router();

  Response Answer(const Request& request);
  // Implements Handlers::screen. Refuses a request with a large body if its caller is not
  // authenticated, or if `memory_status` is an error. Otherwise returns nullopt.
  std::optional<Response> Screen(const Request& request, const absl::Status& memory_status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace firn::http::rest
