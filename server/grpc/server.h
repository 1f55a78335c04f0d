// The gRPC door: CatalogService, health and reflection.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace firn::catalog {
class Catalog;
}

namespace firn::grpc_door {

class Server {
 public:
  // Port 0 takes any free one. `catalog` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const std::string& host, int port,
                                                       catalog::Catalog& catalog);
  // Refuses new calls, ends watches, and waits a bounded time for the other calls.
  virtual ~Server() = default;

  virtual int port() const = 0;
  // What the health service says.
  virtual void SetServing(bool serving) = 0;
};

}  // namespace firn::grpc_door
