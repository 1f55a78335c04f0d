#pragma once

#include <functional>

#include "server/auth/gate.h"
#include "server/http/listener.h"

namespace firn::catalog {
class Catalog;
}

namespace firn::http {

// All that the HTTP port serves: Iceberg REST; /healthz, which says that the process runs; and
// /readyz, which says that it takes work.
Handlers Site(catalog::Catalog& catalog, auth::Gate& gate, std::function<absl::Status()> readiness);

}  // namespace firn::http
