#include "server/http/probes.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace firn::http {

Handler Probes(std::function<absl::Status()> readiness) {
  return [readiness = std::move(readiness)](const Request& request) -> Response {
    if (request.path != "/healthz" && request.path != "/readyz") return {404, "not found\n"};
    if (request.method != "GET" && request.method != "HEAD") return {405, "use GET\n"};
    const absl::Status status = request.path == "/readyz" ? readiness() : absl::OkStatus();
    return status.ok() ? Response{200, "ok\n"}
                       : Response{503, absl::StrCat(status.message(), "\n")};
  };
}

}  // namespace firn::http
