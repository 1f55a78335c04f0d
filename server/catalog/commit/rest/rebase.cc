#include "server/catalog/commit/rest/rebase.h"

#include <algorithm>
#include <memory>

#include "common/iceberg/metadata/snapshot_summary.h"
#include "server/catalog/commit/pointer/pointer_move.h"
#include "server/catalog/commit/rest/snapshot_change.h"
#include "server/catalog/request/content_files.h"
#include "server/catalog/request/engine_stream_ids.h"
#include "server/catalog/request/properties.h"

namespace firn::catalog {
namespace {

namespace update = iceberg::update;
using iceberg::DataFile;
using iceberg::Snapshot;

// Fails unless the commit is one plain snapshot on `main`, perhaps with its statistics.
absl::Status CheckIsOneSnapshot(const iceberg::TableCommit& commit,
                                const MainSnapshotCommit& main) {
  const Snapshot& snapshot = *main.snapshot;
  const auto statistics = commit.All<update::SetStatistics>();
  const bool own_statistics = std::ranges::all_of(statistics, [&](const auto* each) {
    return each->kind == &iceberg::TableMetadata::statistics &&
           each->file.snapshot_id == snapshot.id;
  });
  if (commit.updates.size() != 2 + statistics.size() || !own_statistics ||
      snapshot.parent_id != main.expected_main) {
    return Invalid("it is more than one snapshot on main");
  }
  // When an engine retries a cherry-pick, it checks that the source snapshot has not been picked
  // already. A rebase cannot make that check.
  if (snapshot.summary.contains("source-snapshot-id") ||
      snapshot.summary.contains("published-wap-id")) {
    return Invalid("it is a cherry-pick");
  }
  if (snapshot.key_id) return Invalid("it is encrypted");
  return absl::OkStatus();
}

// Fails if a requirement other than the one on `main` fails, or the snapshot predates a format
// upgrade.
absl::Status CheckOnlyMainMoved(const iceberg::TableCommit& commit, const Snapshot& snapshot,
                                const iceberg::TableMetadata& table) {
  iceberg::Requirements others = commit.requirements;
  std::erase_if(others.refs, [](const auto& ref) { return ref.name == iceberg::kMainBranch; });
  RETURN_IF_ERROR(others.Check(table));
  const int format = table.definition.format_version;
  if ((format > 1 && snapshot.sequence_number == 0) || (format > 2 && !snapshot.first_row_id)) {
    return Invalid("it was written in an older format");
  }
  return absl::OkStatus();
}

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

const v1::Predicate& AllRows() {
  static const auto* const predicate = [] {
    auto* all = new v1::Predicate;
    all->set_constant(true);
    return all;
  }();
  return *predicate;
}

// REST does not say what the engine read. So it is taken to have read the whole table, unless it is
// an append to a table whose appends are declared blind. The result points into `files`.
RequestedChange ToRequestedChange(const Snapshot& snapshot, const iceberg::TableDefinition& table,
                                  const SnapshotChange& files) {
  RequestedChange change{.operation = OperationOf(&snapshot),
                         .isolation = v1::ISOLATION_SERIALIZABLE,
                         .schema_id = snapshot.schema_id,
                         .may_be_empty = true,
                         .may_delete_own_rows = true};
  const bool is_append = change.operation == v1::OPERATION_APPEND;
  if (!is_append || !HasBlindAppends(table)) change.read_predicate = &AllRows();

  change.added_count = static_cast<int>(files.added.size());
  change.read_added = [&files](int index, const auto& at_base, const auto& schema,
                               auto) -> absl::StatusOr<DataFile> {
    RETURN_IF_ERROR(CheckDataFile(files.added[index], at_base, schema));
    return files.added[index];
  };
  change.adds_position_deletes =
      std::ranges::count(files.added, iceberg::Content::kPositionDeletes, &DataFile::content) > 0;
  for (const DataFile& file : files.removed) {
    // Java's appends also drop delete files that no longer apply to any data. Ignore those
    // removals, as keeping such files is harmless.
    if (!is_append || file.is_data()) change.removed.push_back(file.id());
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

}  // namespace

std::optional<MainSnapshotCommit> MainSnapshotCommit::Of(const iceberg::TableCommit& commit) {
  const auto added = commit.All<update::AddSnapshot>();
  const auto& asserted = commit.requirements.refs;
  const auto main =
      std::ranges::find(asserted, iceberg::kMainBranch, &iceberg::Requirements::Ref::name);
  if (added.empty() || main == asserted.end() || commit.requirements.create) return std::nullopt;
  const Snapshot& last = added.back()->snapshot;
  for (const auto* set : commit.All<update::SetSnapshotRef>()) {
    if (set->name == iceberg::kMainBranch && !set->ref.is_tag && set->ref.snapshot_id == last.id) {
      return MainSnapshotCommit{&last, main->snapshot_id};
    }
  }
  return std::nullopt;
}

bool MainSnapshotCommit::HasMainMoved(const records::Head& head) const {
  const records::SnapshotFiles& main = head.published_main();
  return head.published_version() < head.version() ||
         expected_main !=
             (main.ByteSizeLong() > 0 ? std::optional(main.snapshot_id()) : std::nullopt);
}

// 1. Check that the commit is one snapshot, and that only `main` has moved.
// 2. Find its base: the last version at which `main` was at the snapshot's parent.
// 3. Read from the manifests which files it adds and removes.
// 4. Hand those to the FileCommitter, as a gRPC `Commit` would.
absl::StatusOr<int64_t> Rebase(Context& context, FileCommitter& committer,
                               const RestRequest& request, const MainSnapshotCommit& main) {
  const RestRequest::Table& named = request.tables().front();
  const Snapshot& snapshot = *main.snapshot;
  ASSIGN_OR_RETURN(const TableState* table, named.state());
  RETURN_IF_ERROR(CheckIsOneSnapshot(named.change->commit, main));
  ASSIGN_OR_RETURN(const MetadataFile file, context.metadata_files.Load(table->head()));
  const iceberg::TableDefinition& definition = file.metadata->definition;
  RETURN_IF_ERROR(CheckOnlyMainMoved(named.change->commit, snapshot, *file.metadata));

  const Snapshot* parent =
      snapshot.parent_id ? file.metadata->FindSnapshot(*snapshot.parent_id) : nullptr;
  const bool parent_has_expired = snapshot.parent_id && parent == nullptr;
  ASSIGN_OR_RETURN(const int64_t base, table->LastVersionWith(snapshot.parent_id));
  if (base == 0) return Invalid("its parent is no longer known");
  ASSIGN_OR_RETURN(const records::LogEntry at_base, table->Entry(base));
  const TableFileIO warehouse = context.WarehouseFor(table->uuid());
  absl::StatusOr<SnapshotChange> files =
      parent_has_expired ? ReadStatedChange(warehouse, definition, snapshot, *table, base)
                         : ReadSnapshotChange(warehouse, definition, parent, snapshot);
  // An outage is no refusal: an earlier send may be about to land through another replica.
  if (absl::IsUnavailable(files.status())) return files.status();
  if (!files.ok()) return Invalid(files.status().message());
  RETURN_IF_ERROR(ClearInheritedNumbers(snapshot, at_base.main_sequence_number(), files->added));

  std::vector<FileCommit> commits(1);
  FileCommit& commit = commits.front();
  commit.table = table->head().name();
  commit.base = table->At(base);
  commit.change = ToRequestedChange(snapshot, definition, *files);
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
  const absl::Status& status = responses.status();
  // DATA_LOSS and RESOURCE_EXHAUSTED also mean that nothing was written. Make them refusals, so
  // that AnswerWithoutRebase answers with the failed requirement, which the engine retries.
  return absl::IsDataLoss(status) || absl::IsResourceExhausted(status) ? Invalid(status.message())
                                                                       : status;
}

}  // namespace firn::catalog
