#include "server/http/rest/writer.h"

#include <array>

#include "server/base/limits.h"

namespace firn::http::rest {
namespace {

// The snapshot summary keys in which engines name their job, most informative first.
constexpr std::array kSummaryKeys = {
    "app-name", "spark.app.id", "flink.job-id", "kafka.connect.task-id",
    "app-id",   "trino_user",   "engine-name"};

absl::string_view FindName(const Call& call, const std::vector<catalog::TableChange>& changes) {
  if (const absl::string_view given = call.request.header("x-firn-writer"); !given.empty()) {
    return given;
  }

  for (const char* key : kSummaryKeys) {
    for (const catalog::TableChange& change : changes) {
      for (const auto* added : change.commit.All<iceberg::update::AddSnapshot>()) {
        const iceberg::Properties& summary = added->snapshot.summary;
        const auto found = summary.find(key);
        if (found != summary.end() && !found->second.empty()) return found->second;
      }
    }
  }
  if (!call.request_context.name().empty()) return call.request_context.name();
  return call.request.header("user-agent");
}

}  // namespace

std::string WriterOf(const Call& call, const std::vector<catalog::TableChange>& changes) {
  return Abbreviate(Printable(FindName(call, changes)), limits::kMaxIdBytes);
}

}  // namespace firn::http::rest
