#include "server/catalog/indexer/indexer.h"

#include <algorithm>

#include "server/base/log.h"
#include "server/catalog/file_index/deltas.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/file_index/file_record.h"
#include "server/catalog/indexer/file_diff.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

constexpr absl::Duration kRetryDelay = absl::Seconds(5);

using Edit = absl::FunctionRef<absl::Status(TableEdit&)>;

// Runs one step of indexing `version`. Stale if another replica has already indexed that version.
absl::Status Step(StoreContext& context, const TableState& table, int64_t version, Edit edit) {
  return context.Edit(table.uuid(), [&](TableEdit& current) {
    const records::Head& head = current.head();
    return head.indexed_version() == VersionBefore(head, version) ? edit(current) : Stale();
  });
}

// What is stored of a pointer commit's delta.
records::Delta KeptOf(const records::Delta& delta) {
  records::Delta kept;
  kept.set_operation(delta.operation());
  *kept.mutable_removed() = delta.removed();
  if (delta.operation() <= v1::OPERATION_REWRITE) *kept.mutable_added() = delta.added();
  return kept;
}

// Writes `difference` to the file index, in several steps if it is large. Only the last step
// advances `indexed_version`, so nobody reads partial rows, and a crash only repeats the work.
absl::Status Apply(StoreContext& context, const TableState& table, records::LogEntry entry,
                   const FileDiff& difference) {
  const int64_t version = entry.info().version();
  const int files_per_step = static_cast<int>(context.files_per_background_step());
  const records::Delta& delta = difference.delta;
  entry.mutable_info()->set_added_files(delta.added_size());
  entry.mutable_info()->set_removed_files(delta.removed_size());
  records::Delta delta_row;
  if (entry.has_pointer()) {
    ASSIGN_OR_RETURN(delta_row, StoreDeltaParts(context.pipeline, table, version, KeptOf(delta),
                                                context.files_per_commit_step()));
  }
  const auto finish = [&](TableEdit& edit) {
    if (entry.has_pointer()) {
      edit.transaction().Put(edit.keys().Deltas().At(version), delta_row);
    } else {
      entry.set_adds_file_again(edit.head().last_return_version() == version);
    }
    *entry.mutable_files() = edit.head().files();
    edit.transaction().Put(edit.keys().Log().At(version), entry);
    edit.mutable_head().set_indexed_version(version);
    if (edit.head().unnumbered_rows() > 0) edit.mutable_head().set_numbered_version(version);
    edit.mutable_head().set_unnumbered_rows(difference.unnumbered_rows);
    if (difference.has_duplicates) edit.mutable_head().set_has_had_duplicates(true);
    if (entry.pointer().is_gap()) edit.mutable_head().set_last_gap_version(version);
  };
  const int changed = delta.removed_size() + delta.added_size();
  const auto file = [&](int i) -> const records::File& {
    if (i < delta.removed_size()) return delta.removed(i);
    return i < changed ? delta.added(i - delta.removed_size()) : difference.renumbered[i - changed];
  };
  const auto apply = [&](TableEdit& edit, int i) {
    if (i < delta.removed_size()) return file_index::Remove(edit, file(i), version);
    if (i >= changed) return file_index::Renumber(edit, file(i), version);
    records::File added = file(i);
    return file_index::Add(edit, added, version).status();
  };
  const int total = changed + static_cast<int>(difference.renumbered.size());
  for (int begin = 0; begin == 0 || begin < total; begin += files_per_step) {
    const int end = std::min(total, begin + files_per_step);
    std::vector<iceberg::FileId> ids;
    for (int i = begin; i < end; ++i) ids.push_back(IdOf(file(i)));
    RETURN_IF_ERROR(Step(context, table, version, [&](TableEdit& edit) -> absl::Status {
      file_index::Prefetch(edit, ids);
      for (int i = begin; i < end; ++i) RETURN_IF_ERROR(apply(edit, i));
      if (end == total) finish(edit);
      return absl::OkStatus();
    }));
  }
  if (delta.removed_size() > 0) context.PlanArchiving(table.uuid());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TableState> Indexer::Index(TableState table, int64_t version) {
  if (table.head().indexed_version() >= version) return table;
  ASSIGN_OR_RETURN(const KeyedLock lock, KeyedLock::Await(locks_, table.uuid()));
  while (true) {
    ASSIGN_OR_RETURN(table, TableState::Open(context_.store, table.uuid()));
    if (table.head().indexed_version() >= version) return table;
    const absl::Status status = IndexNext(table);
    if (!status.ok() && !IsStale(status)) {
      return Within(status, "cannot index ", wire::ToString(table.head().name()));
    }
  }
}

TableState Indexer::IndexIfPossible(const TableState& table) {
  // Ignore cancellation, which would be mistaken for a table that cannot be indexed.
  const CancellationScope not_cancellable(nullptr);
  return Index(table, table.version()).value_or(table);
}

absl::Status Indexer::IndexNext(const TableState& table) {
  const int64_t version = VersionAfter(table.head(), table.head().indexed_version());
  ASSIGN_OR_RETURN(records::LogEntry entry, table.Entry(version));
  if (!entry.has_pointer()) {
    ASSIGN_OR_RETURN(records::Delta delta, LoadDelta(table, version));
    return Apply(context_, table, std::move(entry), {.delta = std::move(delta)});
  }
  absl::StatusOr<FileDiff> difference = ReadFileDiff(context_, table, entry);
  if (absl::IsDataLoss(difference.status()) && version < table.version()) {
    log::Warning("version ", version, " of ", wire::ToString(table.head().name()),
                 " is left out of the index: ", difference.status().message());
    entry.mutable_pointer()->set_is_gap(true);
    difference = FileDiff();
  }
  RETURN_IF_ERROR(difference.status());
  return Apply(context_, table, std::move(entry), *difference);
}

// Retries only after an outage. After any other failure, the next call that needs the index tries
// again, and can report the error to its client.
absl::Duration Indexer::RunJob(const std::string& uuid) {
  absl::StatusOr<TableState> table = TableState::Open(context_.store, uuid);
  if (table.ok()) table = Index(*table, table->version());
  if (!table.ok() && !absl::IsNotFound(table.status())) log::Warning(table.status().message());
  return absl::IsUnavailable(table.status()) ? kRetryDelay : JobRunner::kDone;
}

}  // namespace firn::catalog
