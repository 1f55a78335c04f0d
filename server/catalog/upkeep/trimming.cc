#include "server/catalog/upkeep/trimming.h"

#include <algorithm>

#include "server/catalog/file_index/file_index.h"
#include "server/catalog/state/commit_times.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

// Keeps one step short, as commits wait behind it.
constexpr int kVersionsPerStep = 200;

// A commit is past its retention if its time is at most `time`, or its version is at most
// `version`.
struct Cutoff {
  absl::Time time;
  int64_t version = 0;
};

// Commits that a wrong clock dated far in the future expire together with the first plausibly dated
// commit after them.
absl::StatusOr<Cutoff> FindCutoff(const TableState& table, absl::Time time, absl::Time now) {
  Cutoff cutoff{time};
  RETURN_IF_ERROR(ScanRows<records::LogEntry>(
      table.reader(),
      table.keys().Log().Between(table.head().oldest_version() + 1, table.version()),
      [&](absl::string_view, const records::LogEntry& entry) {
        if (TimeOf(entry) <= time) cutoff.version = entry.info().version();
        return IsImplausibleTime(TimeOf(entry), now);
      }));
  return cutoff;
}

// The log entry after the oldest, if the oldest version can be deleted. A version serves as a base
// until its successor is past the retention time, however old it is itself.
absl::StatusOr<std::optional<records::LogEntry>> ExpiredSuccessor(const TableState& table,
                                                                  const Cutoff& cutoff) {
  const records::Head& head = table.head();
  if (head.oldest_version() >= std::min(head.published_version(), head.indexed_version())) {
    return std::nullopt;
  }
  const int64_t version = VersionAfter(head, head.oldest_version());
  ASSIGN_OR_RETURN(records::LogEntry next, table.Entry(version));
  if (TimeOf(next) > cutoff.time && version > cutoff.version) return std::nullopt;
  return next;
}

void PrefetchOldest(const TableState& table) {
  std::vector<std::string> keys;
  const int64_t oldest = table.head().oldest_version();
  for (int64_t version = oldest; version <= oldest + kVersionsPerStep; ++version) {
    keys.push_back(table.keys().Log().At(version));
  }
  table.reader().Prefetch(keys);
}

// Deletes all that only the oldest version needs.
absl::Status DropOldest(TableEdit& table, const records::LogEntry& next) {
  Transaction& transaction = table.transaction();
  const keys::Table& keys = table.keys();
  const int64_t oldest = table.head().oldest_version();
  const int64_t successor = next.info().version();
  ASSIGN_OR_RETURN(const records::LogEntry entry, table.Entry(oldest));
  transaction.Delete(keys.Log().At(oldest));
  transaction.Delete(keys.CommitId(entry.info().commit_id()));
  transaction.Delete(keys.Publications().At(oldest));
  transaction.Delete(keys.Deltas().At(oldest));
  if (entry.info().operation() == v1::OPERATION_REWRITE) {
    transaction.Delete(keys.RowMaps().At(oldest));
  }
  for (const std::string& id : entry.engine_stream_ids()) {
    transaction.Delete(keys.Stream(id).At(oldest));
  }
  if (entry.definition_version() != next.definition_version()) {
    transaction.Delete(keys.Definitions().At(entry.definition_version()));
  }
  if (next.info().removed_files() > 0) {
    ASSIGN_OR_RETURN(const auto delta,
                     LoadRow<records::Delta>(transaction, keys.Deltas().At(successor)));
    for (const records::File& file : delta.removed()) {
      RETURN_IF_ERROR(file_index::Forget(table, file, successor));
    }
  }
  // A stream's last batch never expires: its row is deleted only once a later batch supersedes it.
  if (next.info().has_stream()) {
    const std::string& app_id = next.info().stream().app_id();
    ASSIGN_OR_RETURN(const auto superseded, table.LastBatchAt(app_id, oldest));
    if (superseded) transaction.Delete(keys.Stream(app_id).At(superseded->version));
  }
  table.mutable_head().set_oldest_version(successor);
  return absl::OkStatus();
}

}  // namespace

absl::Status TrimHistory(StoreContext& context, const std::string& uuid, absl::Time cutoff,
                         const std::function<bool()>& is_wanted) {
  Cutoff limit{cutoff};
  while (is_wanted()) {
    ASSIGN_OR_RETURN(const TableState state, TableState::Open(context.store, uuid));
    if (state.head().oldest_version() >= limit.version) {
      ASSIGN_OR_RETURN(limit, FindCutoff(state, cutoff, context.clock.Now()));
    }
    ASSIGN_OR_RETURN(const auto due, ExpiredSuccessor(state, limit));
    if (!due) break;
    RETURN_IF_ERROR(context.Edit(uuid, [&](TableEdit& table) -> absl::Status {
      PrefetchOldest(table);
      for (int i = 0; i < kVersionsPerStep; ++i) {
        ASSIGN_OR_RETURN(const auto next, ExpiredSuccessor(table, limit));
        if (!next) break;
        RETURN_IF_ERROR(DropOldest(table, *next));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace firn::catalog
