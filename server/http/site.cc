#include "server/http/site.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/metrics.h"
#include "server/base/threads/background_check.h"
#include "server/catalog/catalog.h"
#include "server/http/console/pages.h"
#include "server/http/rest/errors.h"
#include "server/http/rest/router.h"

namespace firn::http {
namespace {

// Metrics matter most while the warehouse hangs, so a scrape waits only this long for the health
// check, and then reports the previous result.
constexpr absl::Duration kScrapeWait = absl::Milliseconds(250);
constexpr absl::Duration kWarehouseDeadline = absl::Seconds(5);

Response Probe(const absl::Status& status) {
  return status.ok() ? Response{200, "ok\n"} : Response{503, absl::StrCat(status.message(), "\n")};
}

Response Metrics(const catalog::Catalog& catalog, BackgroundCheck& warehouse,
                 const Request& request) {
  metrics::SetStoreUp(catalog.Health().ok());
  metrics::SetWarehouseUp(warehouse.Get(kScrapeWait).ok());
  Response response{200, metrics::Text(), "text/plain; version=0.0.4; charset=utf-8"};
  CompressFor(request, response);
  return response;
}

// Answers the probes and /metrics, which need no token. Returns nullopt for any other path.
std::optional<Response> AnswerOperator(const catalog::Catalog& catalog, BackgroundCheck& warehouse,
                                       const Request& request, bool is_serving) {
  const std::string& path = request.path;
  if (path != "/healthz" && path != "/readyz" && path != "/readyz/commits" && path != "/metrics") {
    return std::nullopt;
  }
  if (request.method != "GET" && request.method != "HEAD") return Response{405, "use GET\n"};
  if (path == "/healthz") return Probe(absl::OkStatus());
  if (path == "/metrics") return Metrics(catalog, warehouse, request);
  const absl::Status commits =
      is_serving ? catalog.Health() : absl::UnavailableError("not serving");
  return Probe(commits.ok() && path == "/readyz" ? catalog.WarehouseHealth() : commits);
}

}  // namespace

Handlers Site(catalog::Catalog& catalog, auth::Gate& gate, std::string grpc_address,
              std::function<bool()> is_serving) {
  const auto router = std::make_shared<rest::Router>(catalog, gate, std::move(grpc_address));
  const auto warehouse =
      std::make_shared<BackgroundCheck>([&catalog] { return catalog.WarehouseHealth(); },
                                        BackgroundCheck::Options{.deadline = kWarehouseDeadline});
  // Start a check now, so that the first scrape has a result.
  warehouse->Get(absl::ZeroDuration()).IgnoreError();
  auto answer = [&catalog, router, warehouse,
                 is_serving = std::move(is_serving)](const Request& request) {
    std::optional<Response> response = AnswerOperator(catalog, *warehouse, request, is_serving());
    if (!response) response = console::AnswerWithPage(request);
    return response ? *std::move(response) : router->Answer(request);
  };
  return {std::move(answer), std::bind_front(&rest::Router::Screen, router),
          [](int status, absl::string_view reason) { return rest::Error(status, reason); }};
}

}  // namespace firn::http
