#include "server/catalog/commit/rest/rebase.h"

#include <algorithm>
#include <memory>

#include "common/iceberg/metadata/snapshot_summary.h"
#include "server/catalog/commit/pointer/pointer_move.h"
#include "server/catalog/commit/rest/snapshot_change.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/request/content_files.h"
#include "server/catalog/request/engine_stream_ids.h"
#include "server/catalog/request/presumed_overwrite.h"

namespace firn::catalog {
namespace {

namespace update = iceberg::update;
using iceberg::DataFile;
using iceberg::Snapshot;

// Fails if the snapshot cannot follow the table's current one: the table was rolled back or
// upgraded, the base was trimmed, or the snapshot's id is taken. The conflict rules would let a
// blind commit pass in these cases. `file` is the metadata that the manifests were read with.
absl::Status CheckCanFollow(MetadataFiles& files, const records::Head& head, int64_t base_version,
                            MetadataFile file, int64_t snapshot_id) {
  if (head.last_rollback_version() > base_version || head.oldest_version() > base_version) {
    return Invalid("its parent is no ancestor of the table's snapshot");
  }
  if (head.format_version() != file.metadata->definition.format_version) {
    return Invalid("the table has been upgraded");
  }
  if (head.metadata_location() != file.location) {
    ASSIGN_OR_RETURN(file, files.Load(head));
  }
  if (file.metadata->FindSnapshot(snapshot_id) == nullptr) return absl::OkStatus();
  return Invalid("the table has a snapshot with its id");
}

// A file that inherits the snapshot's sequence number is to get that of the rebased snapshot. A
// compaction's files keep the earlier number that they state, so that later deletes still apply.
absl::Status ClearInheritedNumbers(const Snapshot& snapshot, int64_t parents_number,
                                   std::vector<DataFile>& added) {
  for (DataFile& file : added) {
    if (file.sequence_number == snapshot.sequence_number) {
      file.sequence_number = kUnnumbered;
    } else if (!snapshot.parent_id || file.sequence_number < 0 ||
               file.sequence_number > parents_number) {
      return Invalid(Quoted(file.path), " has a sequence number that its parent had not reached");
    }
  }
  return absl::OkStatus();
}

// The filter that the append at version `base` would have had, if it is an overwrite of no rows.
absl::StatusOr<v1::Predicate> PresumeFilter(const std::vector<DataFile>& added,
                                            const iceberg::TableDefinition& definition,
                                            const TableState& table, int64_t base) {
  for (const DataFile& file : added) {
    RETURN_IF_ERROR(CheckDataFile(file, definition, definition.schema()));
  }
  PresumedOverwrite overwrite(added, definition);
  for (const std::string& partition : overwrite.Partitions()) {
    RETURN_IF_ERROR(
        file_index::InPartition(table, partition, /*data=*/true, base,
                                [&](const DataFile& file) { return overwrite.RuleOut(file); }));
  }
  return overwrite.ToPredicate();
}

// The result points into `files` and `predicate`, which is for the rows that the engine `read`.
RequestedChange ToRequestedChange(const Snapshot& snapshot, const SnapshotChange& files,
                                  PresumedRead read, const v1::Predicate& predicate) {
  const bool is_checked = read == PresumedRead::kEverything;
  RequestedChange change{.operation = OperationOf(&snapshot),
                         .isolation = v1::ISOLATION_SERIALIZABLE,
                         .schema_id = snapshot.schema_id,
                         .read_predicate = &predicate,
                         .may_be_empty = true,
                         .deletes_only_own_rows = !is_checked,
                         .waivers = {.schema_changes = !is_checked}};
  change.added_count = static_cast<int>(files.added.size());
  change.read_added = [&files](int index, const auto& at_base, const auto& schema,
                               auto) -> absl::StatusOr<DataFile> {
    RETURN_IF_ERROR(CheckDataFile(files.added[index], at_base, schema));
    return files.added[index];
  };
  change.adds_position_deletes =
      std::ranges::count(files.added, iceberg::Content::kPositionDeletes, &DataFile::content) > 0;
  const bool only_adds = !is_checked || change.operation == v1::OPERATION_APPEND;
  for (const DataFile& file : files.removed) {
    // Java's writers also drop delete files that no longer apply to any data. For a commit that
    // only means to add files, ignore those removals, as keeping such files is harmless.
    if (!only_adds || file.is_data()) change.removed.push_back(file.id());
  }
  return change;
}

// Builds the log entry, with all that the publisher needs to write the engine's snapshot again.
records::LogEntry ToLogEntry(const RestRequest& request, const Snapshot& snapshot,
                             int64_t base_version) {
  const RestRequest::Table& named = request.tables().front();
  records::LogEntry entry;
  v1::CommitInfo& info = *entry.mutable_info();
  info.set_commit_id(named.commit_id.id);
  info.set_writer(request.caller().writer);
  info.set_principal(request.caller().principal);
  info.set_base_version(base_version);
  info.set_rebased(true);
  for (const auto& [key, value] : snapshot.summary) {
    if (!iceberg::SnapshotSummary::IsReserved(key)) {
      (*entry.mutable_snapshot_properties())[key] = value;
    }
  }
  entry.mutable_snapshot()->set_id(snapshot.id);
  entry.mutable_snapshot()->set_extras(snapshot.extras);
  for (const auto* set : named.change->commit.All<update::SetStatistics>()) {
    entry.mutable_snapshot()->add_statistics_json(set->file.json);
  }
  return entry;
}

// DATA_LOSS and RESOURCE_EXHAUSTED also mean that nothing was written. Makes them refusals, so that
// the engine is answered with the failed requirement, which it retries.
absl::Status AsRefusal(const absl::Status& status) {
  return absl::IsDataLoss(status) || absl::IsResourceExhausted(status) ? Invalid(status.message())
                                                                       : status;
}

}  // namespace

bool IsOutdated(const SnapshotCommit& main, const records::Head& head) {
  const records::SnapshotFiles& published = head.published_main();
  const int64_t number = main.snapshot->sequence_number;
  return head.published_version() < head.version() ||
         main.expected != (published.ByteSizeLong() > 0 ? std::optional(published.snapshot_id())
                                                        : std::nullopt) ||
         (number > head.main_sequence_number() && number <= head.last_sequence_number());
}

// 1. Check that the commit is one snapshot, and that only `main` has moved.
// 2. Find its base: the last version at which `main` was at the snapshot's parent.
// 3. Read from the manifests which files it adds and removes, and presume which rows it read.
// 4. Hand those to the FileCommitter, as a gRPC `Commit` would.
absl::StatusOr<int64_t> Rebase(Context& context, Indexer& indexer, FileCommitter& committer,
                               const RestRequest& request, const SnapshotCommit& main) {
  const RestRequest::Table& named = request.tables().front();
  const Snapshot& snapshot = *main.snapshot;
  ASSIGN_OR_RETURN(const TableState* table, named.state());
  ASSIGN_OR_RETURN(const MetadataFile file, context.metadata_files.Load(table->head()));
  const iceberg::TableDefinition& definition = file.metadata->definition;
  RETURN_IF_ERROR(main.CheckCanBeRebased(*file.metadata));

  const Snapshot* parent =
      snapshot.parent_id ? file.metadata->FindSnapshot(*snapshot.parent_id) : nullptr;
  const bool parent_has_expired = snapshot.parent_id && parent == nullptr;
  ASSIGN_OR_RETURN(const int64_t base, table->LastVersionWith(snapshot.parent_id));
  if (base == 0) return Invalid("its parent is no longer known");
  ASSIGN_OR_RETURN(const records::LogEntry at_base, table->Entry(base));
  const absl::StatusOr<TableState> indexed = indexer.Index(*table, base);
  RETURN_IF_ERROR(AsRefusal(indexed.status()));
  const TableFileIO warehouse = context.WarehouseFor(table->uuid());
  absl::StatusOr<SnapshotChange> files =
      parent_has_expired ? ReadStatedChange(warehouse, definition, snapshot, *indexed, base)
                         : ReadSnapshotChange(warehouse, definition, parent, snapshot);
  // An outage is no refusal: an earlier send may be about to land through another replica.
  if (absl::IsUnavailable(files.status())) return files.status();
  if (!files.ok()) return Invalid(files.status().message());
  RETURN_IF_ERROR(ClearInheritedNumbers(snapshot, at_base.main_sequence_number(), files->added));
  const PresumedRead read = PresumeRead(snapshot, *files, definition, request.caller());
  v1::Predicate predicate;
  predicate.set_constant(read == PresumedRead::kEverything);
  if (read == PresumedRead::kNewRows) {
    ASSIGN_OR_RETURN(predicate, PresumeFilter(files->added, definition, *indexed, base));
  }

  std::vector<FileCommit> commits(1);
  FileCommit& commit = commits.front();
  commit.table = table->head().name();
  commit.base = table->At(base);
  commit.change = ToRequestedChange(snapshot, *files, read, predicate);
  commit.entry = ToLogEntry(request, snapshot, base);
  commit.digest = request.digest();
  commit.stream_ids = EngineStreamIds(commit.entry.snapshot_properties());
  commit.caller = &request.caller();
  commit.precondition = [&](const TableState& state) {
    return CheckCanFollow(context.metadata_files, state.head(), base, file, snapshot.id);
  };
  // Reuse the opened state only if it is current. Otherwise every commit since would have to be
  // checked inside the step.
  if (named.opened && !named.opened->has_changed()) {
    commit.opened = std::make_shared<const TableState>(*table);
  }
  const auto responses = committer.Commit(std::move(commits));
  if (responses.ok()) return responses->front().version().version();
  return AsRefusal(responses.status());
}

}  // namespace firn::catalog
