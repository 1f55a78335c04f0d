#pragma once

#include <functional>
#include <string>

#include "server/auth/gate.h"
#include "server/http/transport/listener.h"

namespace firn::catalog {
class Catalog;
}

namespace firn::http {

// All that the HTTP port serves: Iceberg REST, the console, the probes and /metrics. While
// `is_serving` returns false, the readiness probes fail. For `grpc_address`, see rest::Router.
Handlers Site(catalog::Catalog& catalog, auth::Gate& gate, std::string grpc_address,
              std::function<bool()> is_serving);

}  // namespace firn::http
