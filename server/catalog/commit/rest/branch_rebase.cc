#include "server/catalog/commit/rest/branch_rebase.h"

#include <algorithm>

#include "common/iceberg/metadata/snapshot_summary.h"
#include "common/util/arithmetic.h"
#include "common/util/status.h"
#include "server/catalog/metadata/manifests.h"
#include "server/catalog/publisher/snapshot_writer.h"
#include "server/catalog/request/content_files.h"
#include "server/catalog/request/engine_stream_ids.h"
#include "server/catalog/request/presumed_overwrite.h"
#include "server/catalog/request/properties.h"
#include "server/conflict/conflict_checker.h"

namespace firn::catalog {
namespace {

namespace update = iceberg::update;
using iceberg::DataFile;
using iceberg::Snapshot;
using iceberg::TableDefinition;
using iceberg::TableMetadata;

std::optional<int64_t> HeadOf(const std::string& branch, const TableMetadata& table) {
  const auto ref = table.refs.find(branch);
  return ref != table.refs.end() ? std::optional(ref->second.snapshot_id) : std::nullopt;
}

// All branches share one run of sequence numbers, so any snapshot since can have outdated this one.
bool IsOutdated(const SnapshotCommit& append, const TableMetadata& table) {
  return HeadOf(append.branch, table) != append.expected ||
         (table.definition.format_version > 1 &&
          append.snapshot->sequence_number <= table.last_sequence_number);
}

// Rules 5 and 7a of docs/conflicts.md.
absl::Status CheckFilesFit(const Snapshot& snapshot, const std::vector<DataFile>& added,
                           std::shared_ptr<const TableDefinition> table) {
  const iceberg::Schema* schema =
      snapshot.schema_id ? table->FindSchema(*snapshot.schema_id) : &table->schema();
  if (schema == nullptr) return Invalid("its schema has been removed");
  for (const DataFile& file : added) {
    RETURN_IF_ERROR(CheckDataFile(file, *table, *schema));
    if (!file.is_data() || file.sequence_number != snapshot.sequence_number) {
      return Invalid("it is no plain append");
    }
  }
  const conflict::Change change{.table = std::move(table), .schema = schema, .added = added};
  const std::optional<std::string> reason = FindIncompatibility(change, *change.table);
  return reason ? Invalid("a commit ", *reason) : absl::OkStatus();
}

// Fails if the append may be an overwrite of rows that the branch has gained since `parent`.
absl::Status CheckIsNoOverwrite(const warehouse::Warehouse& files, const TableDefinition& table,
                                const std::vector<DataFile>& added, const Snapshot* parent,
                                const Snapshot& head) {
  PresumedOverwrite overwrite(added, table);
  ASSIGN_OR_RETURN(const SnapshotChange since, ReadSnapshotChange(files, table, parent, head));
  const auto overlaps = [&] {
    return std::ranges::any_of(since.added, [&](const DataFile& file) {
      return file.is_data() && overwrite.MightMatch(file);
    });
  };
  ASSIGN_OR_RETURN(const auto manifests, ListManifests(files, table, ManifestSourceOf(parent)));
  for (size_t i = 0; i < manifests.size() && overlaps(); ++i) {
    RETURN_IF_ERROR(ForEachLiveEntry(files, table, {&manifests[i], 1},
                                     [&](const iceberg::ManifestEntry& entry, const auto&) {
                                       if (entry.file.is_data()) overwrite.RuleOut(entry.file);
                                       return absl::OkStatus();
                                     }));
  }
  return overlaps() ? Invalid("it may be an overwrite that matched no row") : absl::OkStatus();
}

// Fails unless the append may follow the snapshots that its branch has gained since its `parent`.
absl::Status CheckCanFollow(const warehouse::Warehouse& files, const TableMetadata& table,
                            const Snapshot& snapshot, const SnapshotChange& change,
                            const Snapshot* parent, const Snapshot& head, const Caller& caller) {
  const auto since = table.SnapshotsBetween(snapshot.parent_id, &head);
  if (!since) return Invalid("its parent is no ancestor of the branch");
  const std::vector<std::string> streams = EngineStreamIds(snapshot.summary);
  for (const Snapshot* other : *since) {
    const std::vector<std::string> others = EngineStreamIds(other->summary);
    if (std::ranges::find_first_of(streams, others) != streams.end()) {
      return Invalid("another instance of its stream has committed");
    }
  }
  switch (PresumeRead(snapshot, change, table.definition, caller)) {
    case PresumedRead::kNothing:
      return absl::OkStatus();
    case PresumedRead::kNewRows:
      return CheckIsNoOverwrite(files, table.definition, change.added, parent, head);
    case PresumedRead::kEverything:
      break;
  }
  return Invalid("it may have read the branch");
}

}  // namespace

absl::StatusOr<std::optional<iceberg::TableCommit>> BranchRebase::Rewrite(
    const iceberg::TableCommit& commit, const TableState& table, const TableMetadata& metadata,
    const Caller& caller) {
  staged_.reset();
  const std::optional<SnapshotCommit> append = SnapshotCommit::Of(commit);
  if (!append || append->is_on_main() || append->snapshot->operation() != "append" ||
      !IsRebaseEnabled(metadata.definition) || !IsOutdated(*append, metadata)) {
    return std::nullopt;
  }
  absl::StatusOr<Snapshot> snapshot = Write(*append, table, metadata, caller);
  if (absl::IsUnavailable(snapshot.status())) return snapshot.status();
  // The commit then fails its own requirement, and the engine retries.
  if (!snapshot.ok()) return std::nullopt;

  iceberg::TableCommit rebased = commit;
  for (iceberg::Requirements::Ref& ref : rebased.requirements.refs) {
    if (ref.name == append->branch) ref.snapshot_id = HeadOf(ref.name, metadata);
  }
  for (iceberg::TableUpdate& each : rebased.updates) {
    if (auto* add = std::get_if<update::AddSnapshot>(&each)) add->snapshot = *snapshot;
    // The engine's copy of the branch's retention settings may be outdated too.
    auto* set = std::get_if<update::SetSnapshotRef>(&each);
    if (set != nullptr && metadata.refs.contains(set->name)) {
      set->ref.extras = metadata.refs.at(set->name).extras;
    }
  }
  return rebased;
}

// 1. Read the files that the append adds, and check that they may go on top of the branch.
// 2. Write a snapshot with them, and with the table's next sequence number and row ids.
absl::StatusOr<Snapshot> BranchRebase::Write(const SnapshotCommit& append, const TableState& table,
                                             const TableMetadata& metadata, const Caller& caller) {
  RETURN_IF_ERROR(append.CheckCanBeRebased(metadata));
  const TableDefinition& definition = metadata.definition;
  Snapshot snapshot = *append.snapshot;
  const Snapshot* parent =
      snapshot.parent_id ? metadata.FindSnapshot(*snapshot.parent_id) : nullptr;
  const std::optional<int64_t> head_id = HeadOf(append.branch, metadata);
  if ((snapshot.parent_id && parent == nullptr) || (append.expected && !head_id) ||
      (head_id && metadata.refs.at(append.branch).is_tag)) {
    return Invalid("its parent or its branch is gone");
  }
  TableFileIO files = context_.WarehouseFor(table.uuid());
  ASSIGN_OR_RETURN(SnapshotChange change, ReadSnapshotChange(files, definition, parent, snapshot));
  if (std::ranges::any_of(change.removed, &DataFile::is_data)) return Invalid("it removes files");
  ASSIGN_OR_RETURN(const Definition newest, context_.definitions.Newest(table));
  RETURN_IF_ERROR(CheckFilesFit(snapshot, change.added, newest));
  const Snapshot* head = head_id ? metadata.FindSnapshot(*head_id) : parent;
  if (head != parent) {
    RETURN_IF_ERROR(CheckCanFollow(files, metadata, snapshot, change, parent, *head, caller));
    snapshot.parent_id = head_id;
  }

  SnapshotWriter::Workspace workspace{files, staged_.emplace(context_.metadata_files), definition,
                                      manifest_contents_, table.head().has_had_duplicates()};
  ASSIGN_OR_RETURN(workspace.manifests, ListManifests(files, definition, ManifestSourceOf(head)));
  if (definition.format_version > 1) {
    snapshot.sequence_number = SaturatingAdd(table.head().last_sequence_number(), 1);
  }
  int64_t next_row_id = table.head().next_row_id();
  if (definition.format_version > 2) {
    if (head != nullptr && !head->first_row_id) return Invalid("older rows have yet to get ids");
    snapshot.first_row_id = next_row_id;
  }
  SnapshotWriter writer(workspace, snapshot);
  iceberg::SnapshotSummary counts;
  for (DataFile& file : change.added) {
    file.sequence_number = snapshot.sequence_number;
    if (snapshot.first_row_id) file.first_row_id = next_row_id;
    next_row_id = SaturatingAdd(next_row_id, file.record_count);
    counts.Added(file);
    RETURN_IF_ERROR(writer.Add(std::move(file)));
  }
  if (snapshot.first_row_id) snapshot.added_rows = next_row_id - *snapshot.first_row_id;
  ASSIGN_OR_RETURN(snapshot.manifest_list, writer.Finish());
  RETURN_IF_ERROR(workspace.staged.Sync(files));
  std::erase_if(snapshot.summary, [](const auto& entry) {
    return iceberg::SnapshotSummary::IsReserved(entry.first);
  });
  snapshot.summary.merge(counts.Build("append", head));
  snapshot.manifests.clear();
  snapshot.timestamp_ms = context_.NowMs(table.head());
  return snapshot;
}

void BranchRebase::KeepFiles() {
  if (staged_) staged_->Keep();
}

}  // namespace firn::catalog
