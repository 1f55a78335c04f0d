#pragma once

#include <functional>

#include "absl/status/status.h"
#include "server/http/listener.h"

namespace firn::http {

// Serves /healthz, which says that the process runs, and /readyz, which says that it takes work.
Handler Probes(std::function<absl::Status()> readiness);

}  // namespace firn::http
