#include "server/http/site.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/http/rest/errors.h"
#include "server/http/rest/router.h"

namespace firn::http {
namespace {

Response Probe(const Request& request, const absl::Status& status) {
  if (request.method != "GET" && request.method != "HEAD") return {405, "use GET\n"};
  return status.ok() ? Response{200, "ok\n"} : Response{503, absl::StrCat(status.message(), "\n")};
}

}  // namespace

Handlers Site(catalog::Catalog& catalog, auth::Gate& gate,
              std::function<absl::Status()> readiness) {
  const auto router = std::make_shared<rest::Router>(catalog, gate);
  auto answer = [router, readiness = std::move(readiness)](const Request& request) {
    if (request.path == "/healthz") return Probe(request, absl::OkStatus());
    if (request.path == "/readyz") return Probe(request, readiness());
    return router->Answer(request);
  };
  return {std::move(answer), [router](const Request& request) { return router->Screen(request); },
          [](int status, absl::string_view reason) { return rest::Error(status, reason); }};
}

}  // namespace firn::http
