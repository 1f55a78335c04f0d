#include "server/catalog/commit/rest/rest_commits.h"

#include "absl/strings/strip.h"
#include "common/iceberg/encoding/error_type.h"
#include "common/wire/details.h"
#include "server/catalog/commit/commit_counts.h"
#include "server/catalog/commit/pointer/metadata_checks.h"
#include "server/catalog/commit/rest/resends.h"
#include "server/catalog/commit/rest/winners.h"
#include "server/catalog/request/properties.h"

namespace firn::catalog {
namespace {

// Turns a lost race to create a table into the failed requirement that Java's client expects.
absl::Status AsFailedRequirement(const absl::Status& status) {
  if (!HasTag(status, iceberg::ErrorType::kTableAlreadyExists)) return status;
  return absl::AbortedError(
      absl::StrCat("Requirement failed: table already exists",
                   absl::StripPrefix(status.message(), "Table already exists")));
}

// Whether the table's REST commits are rebased and given turns when they lose a race.
bool RebasesCommits(Definitions& definitions, const TableState& table) {
  const absl::StatusOr<Definition> definition = definitions.Newest(table);
  return definition.ok() && IsRebaseEnabled(**definition);
}

}  // namespace

absl::StatusOr<std::vector<MetadataFile>> RestCommits::Commit(
    const std::vector<TableChange>& changes, const Caller& caller) {
  bool is_resend = false;
  absl::StatusOr<Files> files = CommitUnlessResent(changes, caller, is_resend);
  CountCommit("rest", files.status(), is_resend);
  return files;
}

// 1. Open the tables. If an earlier send of the commit has landed, answer from that.
// 2. Apply the commit, or rebase it.
// 3. If it is refused, look for an earlier send again, and else record the refusal.
absl::StatusOr<RestCommits::Files> RestCommits::CommitUnlessResent(
    const std::vector<TableChange>& changes, const Caller& caller, bool& is_resend) {
  std::vector<const v1::TableName*> names;
  names.reserve(changes.size());
  for (const TableChange& change : changes) names.push_back(&change.name);
  RETURN_IF_ERROR(CheckTablesOfCommit(names));

  RestRequest request(changes, caller);
  RETURN_IF_ERROR(request.Open(context_));
  ASSIGN_OR_RETURN(std::optional<Files> earlier, FindEarlierSend(context_, publisher_, request));
  is_resend = earlier.has_value();
  if (earlier) return *std::move(earlier);

  const std::optional<SnapshotCommit> added =
      changes.size() == 1 ? SnapshotCommit::Of(changes.front().commit) : std::nullopt;
  absl::StatusOr<Files> result =
      added && added->is_on_main() ? ApplyOrRebase(request, *added) : updates_.Apply(request);
  if (!IsRefusal(result.status())) return result;
  if (absl::IsAborted(result.status())) GiveTurnsToLosers(request);

  // The commit that won may be this very one, sent twice at once.
  RETURN_IF_ERROR(request.Open(context_));
  ASSIGN_OR_RETURN(earlier, FindEarlierSend(context_, publisher_, request));
  is_resend = earlier.has_value();
  if (earlier) return *std::move(earlier);
  return AsFailedRequirement(RecordRestRefusal(context_, result.status(), request));
}

// Applies the commit if it is up to date, and rebases it if not.
absl::StatusOr<RestCommits::Files> RestCommits::ApplyOrRebase(RestRequest& request,
                                                              const SnapshotCommit& main) {
  ASSIGN_OR_RETURN(const TableState* table, request.tables().front().state());
  if (!RebasesCommits(context_.definitions, *table)) return updates_.Apply(request);

  if (!IsOutdated(main, table->head())) {
    absl::StatusOr<Files> applied = updates_.Apply(request);
    if (!IsRefusal(applied.status())) return applied;
    RETURN_IF_ERROR(request.Open(context_));
    ASSIGN_OR_RETURN(table, request.tables().front().state());
    // The refusal stands, unless its cause is that another commit has just outdated it.
    if (!absl::IsAborted(applied.status()) || !IsOutdated(main, table->head())) {
      turns_.End(*table, main.snapshot->id);
      return applied;
    }
  }

  // A turn blocks all file commits, and so would block the rebase of its own snapshot.
  turns_.End(*table, main.snapshot->id);
  const absl::StatusOr<int64_t> version =
      Rebase(context_, indexer_, file_committer_, request, main);
  const absl::Status& rebased = version.status();
  // Do not report a duplicate file as a conflict: the engine might then delete the file, which is
  // live in the table.
  if (const auto conflict = wire::GetConflict(rebased);
      conflict && conflict->code() == v1::Conflict::CODE_DUPLICATE_FILE) {
    return AlreadyLive(conflict->overlapping_files(0));
  }
  if (IsRefusal(rebased) && !absl::IsPermissionDenied(rebased)) {
    return AnswerWithoutRebase(request, rebased);
  }
  RETURN_IF_ERROR(rebased);

  // Publish before answering, as the engine looks for its snapshot in the answer. That snapshot has
  // the publisher's manifests, so the engine may safely delete its own.
  absl::StatusOr<MetadataFile> file = publisher_.Load(table->uuid(), *version);
  if (!file.ok()) return CommittedBut(file.status());
  return Files{*std::move(file)};
}

// Answers a commit that could not be rebased. Usually a requirement fails on the newest metadata,
// and the commit is refused without blocking any other. If its requirements hold after all, or its
// snapshot id is taken, RestUpdates::Apply gives the right answer.
absl::StatusOr<RestCommits::Files> RestCommits::AnswerWithoutRebase(RestRequest& request,
                                                                    const absl::Status& rebase) {
  const RestRequest::Table& named = request.tables().front();
  const iceberg::TableCommit& commit = named.change->commit;
  ASSIGN_OR_RETURN(const TableState* table, named.state());
  ASSIGN_OR_RETURN(const MetadataFile file, publisher_.LoadNewest(table->uuid()));
  RETURN_IF_ERROR(request.Open(context_));
  ASSIGN_OR_RETURN(table, named.state());
  if (table->uuid() == file.metadata->definition.uuid &&
      !AddsKnownSnapshot(commit, named.commit_id, *file.metadata)) {
    RETURN_IF_ERROR(NameWinner(commit.requirements.Check(*file.metadata), context_.definitions,
                               *table, commit.requirements, rebase));
  }
  return updates_.Apply(request);
}

// Counts the loss of each of the request's snapshots, and gives a turn to those that keep losing.
void RestCommits::GiveTurnsToLosers(const RestRequest& request) {
  for (const RestRequest::Table& named : request.tables()) {
    const auto added = named.change->commit.All<iceberg::update::AddSnapshot>();
    if (added.empty()) continue;
    const int64_t snapshot_id = added.back()->snapshot.id;
    const absl::StatusOr<TableState> table = context_.Open(named.change->name);
    if (!table.ok() || !RebasesCommits(context_.definitions, *table) ||
        !turns_.CountLoss(table->uuid(), snapshot_id)) {
      continue;
    }
    // The refusal is delayed until the turn is free, so that losers queue without using up their
    // retries. A transaction does not wait, as it may hold the turn of another table.
    if (request.tables().size() == 1) {
      turns_.AwaitAndGive(table->uuid(), snapshot_id);
    } else {
      turns_.Give(table->uuid(), snapshot_id);
    }
  }
}

void RestCommits::HoldStill(const v1::TableName& name, absl::Duration length) {
  const absl::StatusOr<TableState> table = context_.Open(name);
  if (table.ok() && RebasesCommits(context_.definitions, *table)) {
    turns_.AwaitAndGive(table->uuid(), Turns::kLoader, length);
  }
}

}  // namespace firn::catalog
