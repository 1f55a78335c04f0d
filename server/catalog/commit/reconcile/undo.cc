#include "server/catalog/commit/reconcile/undo.h"

#include <algorithm>

#include "common/iceberg/manifests/manifest_writer.h"
#include "common/util/text.h"
#include "server/catalog/file_index/deletes_at.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/state/versions.h"
#include "server/conflict/conflict_checker.h"

namespace firn::catalog {
namespace {

using conflict::Safeguard;
using iceberg::Content;
using iceberg::DataFile;

// Each file is looked for in the warehouse, and changed in a step that all other commits wait for.
constexpr size_t kMaxFiles = 20'000;

}  // namespace

void Undo::Add(const conflict::ConcurrentCommit& rewrite) {
  Rewrite& added = rewrites_.emplace_back(Rewrite{rewrite.version});
  for (const DataFile& file : rewrite.removed) {
    added.removed.insert(file.id());
    if (outputs_.erase(file.id()) == 0) inputs_[file.id()] = rewrite.version;
    if (file.is_deletion_vector()) data_paths_.emplace(file.target());
    if (!file.is_data()) continue;
    specs_.insert(file.spec_id);
    added.removed_data.push_back(file);
  }
  for (const DataFile& file : rewrite.added) {
    added_.insert(file.id());
    if (inputs_.erase(file.id()) == 0) outputs_[file.id()] = file;
    if (file.is_deletion_vector()) data_paths_.emplace(file.target());
    if (!file.is_data()) continue;
    data_paths_.insert(file.path);
    partitions_.insert(PartitionKey(file));
    specs_.insert(file.spec_id);
    added.sequence_number = std::max(added.sequence_number.value_or(0), file.sequence_number);
  }
}

bool Undo::IsTouchedBy(const conflict::ConcurrentCommit& later) const {
  if (empty()) return false;
  const auto is_output = [&](const DataFile& file) { return outputs_.contains(file.id()); };
  const auto touches = [&](const DataFile& file) {
    if (inputs_.contains(file.id())) return true;
    if (file.is_data()) return false;
    // An equality delete applies to the inputs as it does to the outputs, within one spec.
    if (file.content == Content::kEqualityDeletes) {
      return specs_.size() > 1 && !conflict::IsGlobal(file, *table_);
    }
    if (!file.target().empty()) return data_paths_.contains(std::string(file.target()));
    return !later.is_rewrite() && partitions_.contains(PartitionKey(file));
  };
  return std::ranges::any_of(later.removed, is_output) || std::ranges::any_of(later.added, touches);
}

absl::StatusOr<conflict::Change> Undo::Prepare(Context& context, const TableState& table,
                                               DeleteFileIO& io) const {
  if (inputs_.size() + outputs_.size() > kMaxFiles) {
    return Invalid("it has over ", kMaxFiles, " files");
  }
  conflict::Change change{.operation = v1::OPERATION_REWRITE,
                          .table = table_,
                          .schema = &table_->schema(),
                          .predicate = conflict::Expression::Constant(false)};
  ASSIGN_OR_RETURN(change.added, FindInputs(context, table));
  if (context.options.waived_safeguard != Safeguard::kInputsExist) {
    RETURN_IF_ERROR(CheckSnapshotsAreKept(context, table));
    RETURN_IF_ERROR(io.CheckExist(change.added));
  }
  std::map<iceberg::FileId, DataFile> left_behind;
  for (const Rewrite& rewrite : rewrites_) {
    change.undone_versions.push_back(rewrite.version);
    if (context.options.waived_safeguard == Safeguard::kCopiedDeletes) continue;
    ASSIGN_OR_RETURN(std::vector<DataFile> deletes, FindDeletesLeftBehind(table, rewrite));
    for (DataFile& file : deletes) left_behind.emplace(file.id(), std::move(file));
  }
  std::vector<DataFile> originals;
  for (auto& [id, file] : left_behind) {
    if (file.is_deletion_vector()) {
      return Invalid("it has left the deletion vector of ", Quoted(file.target()), " behind");
    }
    originals.push_back(std::move(file));
  }
  if (originals.size() > kMaxFiles) return Invalid("over ", kMaxFiles, " delete files apply to it");
  ASSIGN_OR_RETURN(std::vector<DataFile> copies, io.Copy(originals));
  std::ranges::move(copies, std::back_inserter(change.added));
  for (const auto& [id, file] : outputs_) change.removed.push_back(file);
  return change;
}

// An engine deletes files some time after it has committed the expiry of their last snapshot. So an
// input that exists now is sure to stay only while the snapshots around the rewrite are kept.
absl::Status Undo::CheckSnapshotsAreKept(Context& context, const TableState& table) const {
  ASSIGN_OR_RETURN(const MetadataFile file, context.metadata_files.Load(table.head()));
  const keys::Series publications = table.keys().Publications();
  const auto is_kept = [&](const Row<records::Publication>& row) {
    const int64_t id = row.record.snapshot_id();
    return id == 0 || file.metadata->FindSnapshot(id) != nullptr;
  };
  for (const Rewrite& rewrite : rewrites_) {
    ASSIGN_OR_RETURN(
        const auto before,
        FirstRow<records::Publication>(table.reader(), publications.Between(0, rewrite.version - 1),
                                       store::Order::kDescending));
    ASSIGN_OR_RETURN(const auto own,
                     FirstRow<records::Publication>(
                         table.reader(), publications.Between(rewrite.version, table.version())));
    if (!before || !is_kept(*before) || (own && !is_kept(*own))) {
      return Invalid("the snapshots with its inputs have expired");
    }
  }
  return absl::OkStatus();
}

// The inputs as the file index had them, once it is known that they can be in the table again.
absl::StatusOr<std::vector<DataFile>> Undo::FindInputs(Context& context,
                                                       const TableState& table) const {
  const int64_t before = VersionBefore(table.head(), rewrites_.front().version);
  ASSIGN_OR_RETURN(const Definition then, context.definitions.At(table, before));
  if (then->format_version != table_->format_version ||
      (then->format_version >= 3 && !file_index::KnowsRowIds(table, before))) {
    return Invalid("its inputs date from before the table's upgrade");
  }
  if (table.head().has_had_duplicates()) return Invalid("the table has listed a file twice");

  conflict::Change back{.table = then, .schema = &then->schema()};
  for (const auto& [id, removed_at] : inputs_) {
    ASSIGN_OR_RETURN(const auto file, file_index::Find(table, id, removed_at - 1));
    ASSIGN_OR_RETURN(const auto live_since, file_index::LiveSince(table, id));
    if (!file || live_since) return Invalid(Quoted(id.path), " is in the table again");
    RETURN_IF_ERROR(iceberg::CheckWritable(*table_, file->spec_id));
    back.added.push_back(*file);
  }
  if (const std::optional<std::string> reason = conflict::FindIncompatibility(back, *table_)) {
    return Invalid("another commit has ", *reason);
  }
  return std::move(back.added);
}

// The delete files that applied to the rewrite's inputs, and that it did not remove with them.
// Since the rewrite they may have applied to nothing, so any job that has looked at the table
// meanwhile may drop them, even after the undo. The inputs therefore come back with copies of their
// own.
absl::StatusOr<std::vector<DataFile>> Undo::FindDeletesLeftBehind(const TableState& table,
                                                                  const Rewrite& undone) const {
  std::set<std::string> partitions;
  for (const DataFile& file : undone.removed_data) partitions.insert(PartitionKey(file));
  ASSIGN_OR_RETURN(const auto deletes,
                   DeletesAt::Read(table, *table_, partitions, undone.version - 1));
  std::set<const DataFile*> applying;
  for (const DataFile& file : undone.removed_data) {
    for (const DataFile* each : deletes->set().ForScan(file)) applying.insert(each);
  }
  std::vector<DataFile> left;
  for (const DataFile* file : applying) {
    const bool reaches_outputs = file->content == Content::kEqualityDeletes &&
                                 undone.sequence_number &&
                                 file->sequence_number > *undone.sequence_number;
    if (!reaches_outputs && !undone.removed.contains(file->id()) && !added_.contains(file->id())) {
      left.push_back(*file);
    }
  }
  return left;
}

}  // namespace firn::catalog
