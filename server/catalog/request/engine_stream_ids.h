#pragma once

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace firn::catalog {

// The stream app ids, for rule 8 of docs/conflicts.md, of the Flink operator, the Kafka Connect
// groups and the Spark streaming query that a snapshot's summary names. Each of these finds its
// last commit by those keys, and must not commit on top of another instance of itself unawares.
template <typename Summary>
std::vector<std::string> EngineStreamIds(const Summary& summary) {
  std::vector<std::string> ids;
  for (const auto& [key, value] : summary) {
    if (absl::StartsWith(key, "kafka.connect.offsets.")) ids.push_back(key);
    if (key == "spark.sql.streaming.queryId") ids.push_back("spark.sql.streaming." + value);
    if (key != "flink.job-id") continue;
    const auto operator_id = summary.find("flink.operator-id");
    ids.push_back(absl::StrCat("flink.", value, ".",
                               operator_id != summary.end() ? operator_id->second : ""));
  }
  return ids;
}

// Whether `app_id` has the form of those that EngineStreamIds returns.
inline bool IsEngineStreamId(absl::string_view app_id) {
  return absl::StartsWith(app_id, "kafka.connect.offsets.") || absl::StartsWith(app_id, "flink.") ||
         absl::StartsWith(app_id, "spark.sql.streaming.");
}

}  // namespace firn::catalog
