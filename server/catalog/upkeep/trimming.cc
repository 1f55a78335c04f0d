#include "server/catalog/upkeep/trimming.h"

#include <algorithm>

#include "server/base/interrupts.h"
#include "server/catalog/file_index/deltas.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/file_index/file_record.h"
#include "server/catalog/state/commit_times.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

// These keep one step short, as commits wait behind it.
constexpr int kVersionsPerStep = 200;
constexpr size_t kPartsPerStep = 4;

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

struct Removal {
  records::File file;
  int64_t version = 0;
};

// What one step deletes, to take the history's start from the version `from` to `to`.
struct Trim {
  int64_t from = 0;
  int64_t to = 0;
  std::vector<std::string> keys;
  std::vector<Removal> removals;
  // The version `to` removed more files than fit a step, and they are not among `removals`.
  bool leaves_removed_rows = false;
};

// Adds the keys of the rows that only the version of `entry` needs, but for the file index.
absl::Status AddKeys(const TableState& table, const records::LogEntry& entry,
                     const records::LogEntry& next, std::vector<std::string>& doomed) {
  const keys::Table& keys = table.keys();
  const int64_t version = entry.info().version();
  doomed.insert(doomed.end(), {keys.Log().At(version), keys.CommitId(entry.info().commit_id()),
                               keys.Publications().At(version), keys.Deltas().At(version)});
  if (entry.info().operation() == v1::OPERATION_REWRITE) {
    doomed.push_back(keys.RowMaps().At(version));
  }
  for (const std::string& id : entry.engine_stream_ids()) {
    doomed.push_back(keys.Stream(id).At(version));
  }
  if (entry.definition_version() != next.definition_version()) {
    doomed.push_back(keys.Definitions().At(entry.definition_version()));
  }
  // A stream's last batch never expires: its row is deleted only once a later batch supersedes it.
  if (next.info().has_stream()) {
    const std::string& app_id = next.info().stream().app_id();
    ASSIGN_OR_RETURN(const auto superseded, table.LastBatchAt(app_id, version));
    if (superseded) doomed.push_back(keys.Stream(app_id).At(superseded->version));
  }
  return absl::OkStatus();
}

absl::Status AddRemovals(const TableState& table, int64_t version, std::vector<Removal>& removals) {
  ASSIGN_OR_RETURN(records::Delta delta, LoadDelta(table, version));
  for (records::File& file : *delta.mutable_removed()) {
    removals.push_back({std::move(file), version});
  }
  return absl::OkStatus();
}

// Does the reading for a step, so that the step itself needs few round trips. A version serves as a
// base until its successor is past the retention time, however old it is itself.
absl::StatusOr<Trim> PlanTrim(const TableState& table, const Cutoff& cutoff, int64_t most_files) {
  const records::Head& head = table.head();
  Trim trim{.from = head.oldest_version(), .to = head.oldest_version()};
  std::optional<records::LogEntry> oldest;
  int versions = 0;
  const auto take = [&](absl::string_view key, records::LogEntry& next) -> absl::StatusOr<bool> {
    const int64_t version = next.info().version();
    if (version != (oldest ? VersionAfter(head, trim.to) : trim.from)) return DamagedRow(key);
    if (oldest) {
      if (TimeOf(next) > cutoff.time && version > cutoff.version) return false;
      RETURN_IF_ERROR(AddKeys(table, *oldest, next, trim.keys));
      trim.to = version;
      const int64_t removed = next.info().removed_files();
      trim.leaves_removed_rows = std::ssize(trim.removals) + removed > most_files;
      if (trim.leaves_removed_rows) return false;
      if (removed > 0) RETURN_IF_ERROR(AddRemovals(table, version, trim.removals));
    }
    oldest = std::move(next);
    return versions++ < kVersionsPerStep;
  };
  const int64_t last = std::min(head.published_version(), head.indexed_version());
  RETURN_IF_ERROR(ScanRows<records::LogEntry>(table.reader(),
                                              table.keys().Log().Between(trim.from, last), take));
  return trim;
}

absl::Status Forget(TableEdit& table, std::span<const Removal> removals) {
  std::vector<iceberg::FileId> ids;
  for (const Removal& removal : removals) ids.push_back(IdOf(removal.file));
  file_index::PrefetchHistories(table, ids);
  for (const Removal& removal : removals) {
    RETURN_IF_ERROR(file_index::Forget(table, removal.file, removal.version));
  }
  return absl::OkStatus();
}

// Stale if someone else has trimmed the table since the plan.
absl::Status ApplyTrim(const Trim& trim, TableEdit& table) {
  records::Head& head = table.mutable_head();
  if (head.oldest_version() != trim.from) return Stale();
  for (const std::string& key : trim.keys) table.transaction().Delete(key);
  head.set_oldest_version(trim.to);
  head.set_oldest_has_removed_rows(trim.leaves_removed_rows);
  return Forget(table, trim.removals);
}

// Deletes the index rows of the files that the oldest version removed, in several steps.
absl::Status ForgetRemovedByOldest(StoreContext& context, const TableState& table,
                                   const std::function<bool()>& is_wanted) {
  const int64_t oldest = table.head().oldest_version();
  std::vector<Removal> removals;
  RETURN_IF_ERROR(AddRemovals(table, oldest, removals));
  std::span<const Removal> rest = removals;
  do {
    const auto some =
        rest.first(std::min<size_t>(rest.size(), context.files_per_background_step()));
    rest = rest.subspan(some.size());
    RETURN_IF_ERROR(context.Edit(table.uuid(), [&](TableEdit& edit) {
      if (edit.head().oldest_version() != oldest) return Stale();
      if (rest.empty()) edit.mutable_head().clear_oldest_has_removed_rows();
      return Forget(edit, some);
    }));
  } while (!rest.empty() && is_wanted());
  return absl::OkStatus();
}

// Deletes the parts of the deltas of versions before `oldest`.
absl::Status DeleteDeltaParts(StoreContext& context, const std::string& uuid, int64_t oldest,
                              const std::function<bool()>& is_wanted) {
  store::Range rest = keys::Table(uuid).DeltaParts().Between(0, oldest - 1);
  while (is_wanted()) {
    std::vector<std::string> parts;
    RETURN_IF_ERROR(context.store.Scan(rest, store::Order::kAscending,
                                       [&](absl::string_view key, absl::string_view) {
                                         parts.emplace_back(key);
                                         return parts.size() < kPartsPerStep;
                                       }));
    if (parts.empty()) break;
    RETURN_IF_ERROR(context.Edit(uuid, [&](TableEdit& table) {
      for (const std::string& key : parts) table.transaction().Delete(key);
      return absl::OkStatus();
    }));
    rest.begin = parts.back();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TrimHistory(StoreContext& context, const std::string& uuid, absl::Time cutoff,
                         const std::function<bool()>& is_wanted) {
  Cutoff limit{cutoff};
  while (is_wanted()) {
    ASSIGN_OR_RETURN(const TableState table, TableState::Open(context.store, uuid));
    absl::Status status;
    if (table.head().oldest_has_removed_rows()) {
      status = ForgetRemovedByOldest(context, table, is_wanted);
    } else {
      if (table.head().oldest_version() >= limit.version) {
        ASSIGN_OR_RETURN(limit, FindCutoff(table, cutoff, context.clock.Now()));
      }
      ASSIGN_OR_RETURN(const Trim trim,
                       PlanTrim(table, limit, context.files_per_background_step()));
      if (trim.to == trim.from) return DeleteDeltaParts(context, uuid, trim.from, is_wanted);
      status = context.Edit(uuid, [&](TableEdit& edit) { return ApplyTrim(trim, edit); });
    }
    if (!IsStale(status)) RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace firn::catalog
