#include "server/catalog/commit/rest/snapshot_commit.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/util/status.h"
#include "server/catalog/request/properties.h"

namespace firn::catalog {
namespace {

namespace update = iceberg::update;
using iceberg::Snapshot;

bool HasKeyStartingWith(const Snapshot& snapshot, absl::string_view prefix) {
  return std::ranges::any_of(
      snapshot.summary, [&](const auto& entry) { return absl::StartsWith(entry.first, prefix); });
}

// Whether the snapshot is from a streaming sink that asks Iceberg for no validation of files.
// Flink's overwrite and Spark's complete mode are no such sinks: they decide anew what to remove.
bool IsFromUncheckedStream(const Snapshot& snapshot) {
  const iceberg::Properties& summary = snapshot.summary;
  if (summary.contains("flink.job-id") && summary.contains("flink.max-committed-checkpoint-id")) {
    return !summary.contains("replace-partitions");
  }
  if (summary.contains("spark.sql.streaming.queryId") &&
      summary.contains("spark.sql.streaming.epochId")) {
    return snapshot.operation() == "append";
  }
  return HasKeyStartingWith(snapshot, "kafka.connect.offsets.");
}

// PyIceberg retries an append from 0.12 on. Before, it left the 409 to the job, which may rely on
// that. Its User-Agent is such as `PyIceberg/0.12.0`.
bool IsPyIcebergThatRetries(absl::string_view user_agent, const iceberg::TableDefinition& table) {
  if (!absl::ConsumePrefix(&user_agent, "PyIceberg/")) return false;
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(user_agent, '.');
  int major = 0;
  int minor = 0;
  return absl::SimpleAtoi(parts.first, &major) && absl::SimpleAtoi(parts.second, &minor) &&
         std::tuple(major, minor) >= std::tuple(0, 12) &&
         table.IntProperty("commit.retry.num-retries", 1) > 0;
}

}  // namespace

std::optional<SnapshotCommit> SnapshotCommit::Of(const iceberg::TableCommit& commit) {
  const auto added = commit.All<update::AddSnapshot>();
  if (added.empty() || commit.requirements.create) return std::nullopt;
  const Snapshot& last = added.back()->snapshot;
  const auto& asserted = commit.requirements.refs;
  for (const auto* set : commit.All<update::SetSnapshotRef>()) {
    const auto ref = std::ranges::find(asserted, set->name, &iceberg::Requirements::Ref::name);
    if (ref != asserted.end() && !set->ref.is_tag && set->ref.snapshot_id == last.id) {
      return SnapshotCommit{&commit, &last, set->name, ref->snapshot_id};
    }
  }
  return std::nullopt;
}

absl::Status SnapshotCommit::CheckCanBeRebased(const iceberg::TableMetadata& table) const {
  const auto statistics = commit->All<update::SetStatistics>();
  const bool own_statistics = std::ranges::all_of(statistics, [&](const auto* each) {
    return each->kind == &iceberg::TableMetadata::statistics &&
           each->file.snapshot_id == snapshot->id;
  });
  // A new branch starts from a snapshot of another one.
  const bool follows_branch = snapshot->parent_id == expected || (!expected && !is_on_main());
  if (commit->updates.size() != 2 + statistics.size() || !own_statistics || !follows_branch) {
    return Invalid("it is more than one snapshot on ", branch);
  }
  // When an engine retries a cherry-pick, it checks that the source snapshot has not been picked
  // already. A rebase cannot make that check.
  if (snapshot->summary.contains("source-snapshot-id") ||
      snapshot->summary.contains("published-wap-id")) {
    return Invalid("it is a cherry-pick");
  }
  if (snapshot->key_id) return Invalid("it is encrypted");

  iceberg::Requirements others = commit->requirements;
  std::erase_if(others.refs, [&](const auto& ref) { return ref.name == branch; });
  RETURN_IF_ERROR(others.Check(table));
  const int format = table.definition.format_version;
  if ((format > 1 && snapshot->sequence_number == 0) || (format > 2 && !snapshot->first_row_id)) {
    return Invalid("it was written in an older format");
  }
  return absl::OkStatus();
}

bool IsFromMerge(const Snapshot& snapshot) {
  return HasKeyStartingWith(snapshot, "spark.merge-into.");
}

PresumedRead PresumeRead(const Snapshot& snapshot, const SnapshotChange& files,
                         const iceberg::TableDefinition& table, const Caller& caller) {
  if (snapshot.operation() == "replace" || IsFromMerge(snapshot) ||
      std::ranges::any_of(files.removed, &iceberg::DataFile::is_data)) {
    return PresumedRead::kEverything;
  }
  if (IsFromUncheckedStream(snapshot)) return PresumedRead::kNothing;
  if (snapshot.operation() != "append") return PresumedRead::kEverything;
  if (HasBlindAppends(table)) return PresumedRead::kNothing;
  return IsPyIcebergThatRetries(caller.user_agent, table) ? PresumedRead::kNewRows
                                                          : PresumedRead::kEverything;
}

}  // namespace firn::catalog
