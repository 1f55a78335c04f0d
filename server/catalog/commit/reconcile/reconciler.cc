#include "server/catalog/commit/reconcile/reconciler.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/util/text.h"
#include "server/catalog/commit/reconcile/deleted_rows.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/refusals/refusals.h"
#include "server/catalog/request/paths.h"

namespace firn::catalog {
namespace {

using conflict::Change;
using conflict::ConcurrentCommit;
using conflict::ConflictChecker;
using conflict::Rule;
using conflict::Safeguard;
using conflict::Violation;
using iceberg::DataFile;

// One attempt. It goes through the commits since the base again, in order, and carries the change
// past each. A method that returns INVALID_ARGUMENT has met a file that it cannot use.
class Attempt {
 public:
  Attempt(Context& context, ConcurrentCommits& commits, const TableState& table,
          int64_t base_version, Violation verdict, Reconciled& result)
      : context_(context),
        commits_(commits),
        table_(table),
        span_{.first = base_version + 1, .last = table.version()},
        verdict_(std::move(verdict)),
        result_(result) {}

  absl::Status Run() {
    absl::Status status = FindUndonePairs();
    if (status.ok()) status = result_.change.is_rewrite() ? CarryRewrite() : CarryWriter();
    if (status.ok()) status = result_.io->Sync();
    if (!absl::IsInvalidArgument(status)) return status;
    return RefuseBecause(verdict_, "the two cannot be reconciled", status.message());
  }

 private:
  bool IsWaived(Safeguard safeguard) const {
    return context_.options.waived_safeguard == safeguard;
  }

  absl::Status RefuseBecause(Violation violation, const char* what, absl::string_view cause) const {
    absl::StrAppend(&violation.reason, " (", what, ": ", cause, ")");
    return Refuse(table_, violation);
  }

  // The first verdict names the earliest rule that its winner breaks.
  absl::Status RefuseFor(const Violation& violation) const {
    return Refuse(table_, violation.winner == verdict_.winner ? verdict_ : violation);
  }

  // A rewrite and its undoing leave the files as they were, so both are passed over.
  absl::Status FindUndonePairs() {
    std::map<int64_t, std::vector<int64_t>> undos;
    RETURN_IF_ERROR(commits_.ForEach(table_, span_, [&](const ConcurrentCommit& commit) {
      if (!commit.undone_versions.empty() && commit.undone_versions.front() >= span_.first) {
        undos[commit.version] = commit.undone_versions;
      }
      return CheckNotCancelled();
    }));
    for (const auto& [version, undone] : std::views::reverse(undos)) {
      if (passed_over_.insert(version).second) passed_over_.insert(undone.begin(), undone.end());
    }
    return absl::OkStatus();
  }

  absl::Status ForEachCommit(ConcurrentCommits::Visitor visit) {
    return commits_.ForEach(table_, span_, [&](const ConcurrentCommit& commit) {
      return passed_over_.contains(commit.version) ? absl::OkStatus() : visit(commit);
    });
  }

  absl::Status Consider(const ConcurrentCommit& commit, const Change& change,
                        ConflictChecker& checker) const {
    return ConsiderCommit(table_, commit, change, span_.first - 1, checker);
  }

  // The deletes that have reached a rewrite's inputs are moved to its outputs.
  absl::Status CarryRewrite() {
    Change& change = result_.change;
    if (change.row_map == nullptr || !change.targets.empty()) return Refuse(table_, verdict_);
    std::map<std::string, std::optional<DataFile>> later_vectors;  // By input.
    for (const DataFile& file : change.removed) {
      if (file.is_data()) later_vectors[file.path];
    }
    // The vector of a removed data file goes with it, whichever that is by then.
    std::erase_if(change.removed, [&](const DataFile& file) {
      return file.is_deletion_vector() && later_vectors.contains(file.referenced_data_file);
    });

    change.is_reconciled = true;
    std::set<iceberg::FileId> gone;
    {
      ConflictChecker checker(change, context_.options.waived());
      RETURN_IF_ERROR(ForEachCommit([&](const ConcurrentCommit& commit) -> absl::Status {
        RETURN_IF_ERROR(Consider(commit, change, checker));
        if (checker.verdict()) return RefuseFor(*checker.verdict());
        for (const DataFile& file : commit.removed) {
          const std::string data = file.is_data() ? file.path : std::string(file.target());
          if (later_vectors.contains(data)) gone.insert(file.id());
        }
        for (const DataFile& file : commit.added) {
          const auto input = later_vectors.find(file.referenced_data_file);
          if (file.is_deletion_vector() && input != later_vectors.end()) input->second = file;
        }
        return absl::OkStatus();
      }));
    }
    change.is_reconciled = false;
    std::erase_if(change.removed, [&](const DataFile& file) { return gone.contains(file.id()); });

    conflict::RowMap::ByOutput moved;
    std::vector<DataFile> vectors;
    for (const auto& [input, vector] : later_vectors) {
      if (!gone.contains({input})) {
        if (vector) vectors.push_back(*vector);
      } else if (!IsWaived(Safeguard::kRemovedInputs)) {
        change.row_map->MoveAll(input, moved);
      }
    }
    RETURN_IF_ERROR(result_.io->Prefetch(vectors));
    for (const DataFile& vector : vectors) {
      ASSIGN_OR_RETURN(const iceberg::Positions* deleted, result_.io->Read(vector));
      change.row_map->Move(vector.referenced_data_file, *deleted, moved);
    }
    return AddVectorsToOutputs(std::move(moved));
  }

  absl::Status AddVectorsToOutputs(conflict::RowMap::ByOutput moved) {
    Change& change = result_.change;
    std::vector<DataFile> added;
    for (DataFile& file : change.added) {
      const auto output = moved.find(file.referenced_data_file);
      if (output != moved.end()) {  // The rewrite has come with a vector for it.
        ASSIGN_OR_RETURN(const iceberg::Positions* own, result_.io->Read(file));
        output->second.Add(*own);
        continue;
      }
      // The outputs keep the number of the base that they were written from.
      if (file.is_data() && file.sequence_number == conflict::kUnnumbered) {
        file.sequence_number = change.base_sequence_number;
      }
      added.push_back(file);
    }
    for (const DataFile& file : change.added) {
      const auto output = moved.find(file.path);
      if (output == moved.end()) continue;
      ASSIGN_OR_RETURN(added.emplace_back(), result_.io->Write(file, output->second));
      added.back().sequence_number = conflict::kUnnumbered;
    }
    change.added = std::move(added);
    change.base_sequence_number = table_.head().main_sequence_number();
    return absl::OkStatus();
  }

  // A writer's deletes are joined with later ones, and follow their rows through each rewrite that
  // has a map. Any other rewrite that is in the way is undone.
  absl::Status CarryWriter() {
    DeletedRows rows(result_.change, *result_.io, !IsWaived(Safeguard::kOverlap));
    const absl::Status carried =
        ForEachCommit([&](const ConcurrentCommit& commit) { return CarryPast(commit, rows); });
    checker_.reset();  // It refers to `rows`.
    RETURN_IF_ERROR(carried);
    ASSIGN_OR_RETURN(std::optional<Change> change, rows.Finish());
    if (!change) return Refuse(table_, rows.overlap().value_or(verdict_));
    result_.change = *std::move(change);
    if (result_.undo.empty()) return absl::OkStatus();

    absl::StatusOr<Change> undo = result_.undo.Prepare(context_, table_, *result_.io);
    if (undo.ok()) undo = UnlessAddedAgain(*std::move(undo));
    if (absl::IsInvalidArgument(undo.status())) return RefuseToUndo(undo.status().message());
    ASSIGN_OR_RETURN(result_.undo_change, std::move(undo));
    return absl::OkStatus();
  }

  absl::Status CarryPast(const ConcurrentCommit& commit, DeletedRows& rows) {
    if (result_.undo.IsTouchedBy(commit) && !IsWaived(Safeguard::kUntouchedOutputs)) {
      if (!commit.is_rewrite()) {
        return RefuseToUndo(absl::StrCat("version ", commit.version, " has changed its output"));
      }
      result_.undo.Add(commit);
      return absl::OkStatus();
    }
    if (!checker_) checker_.emplace(rows.change(), context_.options.waived());
    RETURN_IF_ERROR(Consider(commit, rows.change(), *checker_));
    const std::optional<Violation> violation = checker_->verdict();
    if (violation || rows.Note(commit)) checker_.reset();
    if (!violation) return absl::OkStatus();
    if (!commit.is_rewrite()) return RefuseFor(*violation);
    if (commit.has_row_map && rows.IsMovedBy(commit)) {
      ASSIGN_OR_RETURN(const bool has_followed, TryToFollow(commit, rows));
      if (has_followed) return absl::OkStatus();
    }
    if (result_.undo.empty()) in_the_way_ = *violation;
    result_.undo.Add(commit);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> TryToFollow(const ConcurrentCommit& rewrite, DeletedRows& rows) {
    ASSIGN_OR_RETURN(
        const auto message,
        LoadRow<v1::RowMap>(table_.reader(), table_.keys().RowMaps().At(rewrite.version)));
    ASSIGN_OR_RETURN(const conflict::RowMap map, conflict::RowMap::Read(message));
    DeletedRows moved = rows;
    ASSIGN_OR_RETURN(const bool has_all_rows, moved.Follow(rewrite, map));
    if (moved.overlap()) return Refuse(table_, *moved.overlap());
    if (!has_all_rows) return false;
    ConflictChecker checker(moved.change(), context_.options.waived());
    RETURN_IF_ERROR(Consider(rewrite, moved.change(), checker));
    if (checker.verdict()) return false;
    rows = std::move(moved);
    return true;
  }

  absl::StatusOr<Change> UnlessAddedAgain(Change undo) const {
    std::set<std::string> added;
    for (const DataFile& file : result_.change.added) added.insert(NormalPath(file.path));
    for (const DataFile& file : undo.added) {
      if (file.is_data() && added.contains(NormalPath(file.path))) {
        return Invalid("this commit adds its input ", Quoted(file.path));
      }
    }
    return undo;
  }

  absl::Status RefuseToUndo(absl::string_view cause) const {
    return RefuseBecause(in_the_way_, "that rewrite cannot be undone", cause);
  }

  Context& context_;
  ConcurrentCommits& commits_;
  const TableState& table_;
  const ConcurrentCommits::Span span_;
  const Violation verdict_;
  Reconciled& result_;
  std::set<int64_t> passed_over_;

  // For a writer.
  std::optional<ConflictChecker> checker_;  // For its rows as they are, and without a verdict.
  Violation in_the_way_;                    // Of the first rewrite to undo.
};

}  // namespace

bool MayBeReconciled(Rule rule) {
  return rule >= Rule::kReadFileRemoved && rule <= Rule::kRowsMovedAway;
}

absl::StatusOr<Reconciled> Reconciler::Run(const TableState& table, int64_t base_version,
                                           Change change, const Violation& verdict) {
  ASSIGN_OR_RETURN(const Definition newest, context_->definitions.Newest(table));
  std::set<std::string> superseded;
  for (const DataFile& file : change.added) {
    if (file.is_deletion_vector()) superseded.insert(file.path);
  }
  // The change has passed the rules on definitions, and its rows may move to any spec.
  change.table = newest;
  change.schema = &newest->schema();
  Reconciled result{.change = std::move(change),
                    .undo = Undo(newest),
                    .io = std::make_unique<DeleteFileIO>(*context_, *newest, vectors_)};
  RETURN_IF_ERROR(
      Attempt(*context_, *concurrent_commits_, table, base_version, verdict, result).Run());
  for (const DataFile& file : result.change.added) superseded.erase(file.path);
  result.superseded.assign(superseded.begin(), superseded.end());
  return result;
}

}  // namespace firn::catalog
