#include "server/catalog/commit/rest/rest_updates.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/iceberg/encoding/error_type.h"
#include "server/catalog/commit/pointer/metadata_checks.h"
#include "server/catalog/commit/rest/resends.h"
#include "server/catalog/commit/rest/winners.h"
#include "server/catalog/context/locations.h"
#include "server/catalog/refusals/refusals.h"
#include "server/catalog/state/names.h"

namespace firn::catalog {
namespace {

// Names the table at the end of the message, as clients match how a message starts.
absl::Status About(const v1::TableName& name, const absl::Status& status) {
  return Reworded(status, absl::StrCat(status.message(), " (table ", wire::ToString(name), ")"));
}

}  // namespace

absl::StatusOr<std::vector<MetadataFile>> RestUpdates::Apply(const RestRequest& request) {
  PointerCommit commit{.caller = &request.caller()};
  for (const RestRequest::Table& named : request.tables()) {
    if (named.change->commit.requirements.create) continue;
    if (!named.opened) return NoSuchTable(named.change->name);
    const std::string& uuid = named.opened->state.uuid();
    // Two names lead to one table only if it was renamed while they were being looked up.
    if (std::ranges::count(commit.tables, uuid, &PointerCommit::Table::uuid) > 0) {
      return absl::AbortedError("a table has been renamed");
    }
    commit.tables.push_back({uuid, TurnSnapshotOf(named.change->commit), &*named.opened});
  }

  BranchRebase rebase(context_, publisher_.manifest_contents());
  const auto plan_all = [&](const TableStates& tables) -> absl::StatusOr<PointerUpdates> {
    PointerUpdates updates;
    for (const RestRequest::Table& named : request.tables()) {
      absl::StatusOr<PointerUpdate> update = Plan(request, named, tables, rebase);
      if (!update.ok() && request.tables().size() > 1) {
        return About(named.change->name, update.status());
      }
      RETURN_IF_ERROR(update.status());
      updates.push_back(*std::move(update));
    }
    return updates;
  };
  absl::StatusOr<std::vector<MovedPointer>> moved = committer_.Commit(commit, plan_all);
  if (moved.ok() || MayHaveLanded(moved.status())) rebase.KeepFiles();
  RETURN_IF_ERROR(moved.status());
  std::vector<MetadataFile> files;
  files.reserve(moved->size());
  for (MovedPointer& each : *moved) files.push_back(std::move(each.file));
  return files;
}

absl::StatusOr<PointerUpdate> RestUpdates::Plan(const RestRequest& request,
                                                const RestRequest::Table& named,
                                                const TableStates& tables, BranchRebase& rebase) {
  const iceberg::Requirements& required = named.change->commit.requirements;
  absl::StatusOr<PointerUpdate> update;
  if (required.create) {
    update = PlanNewTable(request, named);
  } else {
    ASSIGN_OR_RETURN(const TableState* opened, named.state());
    const TableState& table = tables.at(opened->uuid());
    update = PlanChange(request, named, table, rebase);
    RETURN_IF_ERROR(NameWinner(update.status(), context_.definitions, table, required));
  }
  RETURN_IF_ERROR(update.status());
  update->info.set_writer(request.caller().writer);
  update->info.set_principal(request.caller().principal);
  update->digest = request.digest();
  return update;
}

absl::StatusOr<PointerUpdate> RestUpdates::PlanChange(const RestRequest& request,
                                                      const RestRequest::Table& named,
                                                      const TableState& table,
                                                      BranchRebase& rebase) {
  const iceberg::TableCommit& commit = named.change->commit;
  PointerUpdate update{.table = &table};
  ASSIGN_OR_RETURN(update.before, context_.metadata_files.Load(table.head()));
  const iceberg::TableMetadata& base = *update.before.metadata;

  ASSIGN_OR_RETURN(RestCommitId commit_id, named.CommitIdIn(table));
  // An id by content is needed only without an idempotency key, which identifies resends itself.
  if (commit_id.id.empty() && request.caller().idempotency_key.empty()) {
    commit_id.id = request.IdByContent(commit);
    ASSIGN_OR_RETURN(commit_id.landed, table.FindCommitId(commit_id.id));
  }
  update.info.set_commit_id(commit_id.id);

  std::vector<int64_t> new_snapshots;
  for (const auto* added : commit.All<iceberg::update::AddSnapshot>()) {
    new_snapshots.push_back(added->snapshot.id);
  }
  // Not ABORTED: the engine would then retry, find its snapshot, and roll the table back to it.
  if (AddsKnownSnapshot(commit, commit_id, base)) {
    return WithTag(
        Invalid("Snapshot already exists for id: ", absl::StrJoin(new_snapshots, " or ")),
        iceberg::ErrorType::kIllegalArgument);
  }

  std::optional<iceberg::TableCommit> rebased;
  if (request.tables().size() == 1) {
    ASSIGN_OR_RETURN(rebased, rebase.Rewrite(commit, table, base, request.caller()));
    update.info.set_rebased(rebased.has_value());
  }
  const iceberg::TableCommit& applied = rebased ? *rebased : commit;
  const auto apply = [&] {
    return applied.ApplyTo(base, update.before.location, context_.NowMs(table.head()));
  };
  if (absl::Status unmet = applied.requirements.Check(base); !unmet.ok()) {
    if (!commit_id.landed) return unmet;
    // The same commit has landed before. If applying it again changes nothing, it succeeds.
    const auto again = apply();
    if (again.ok() && !again->has_value()) return update;
    return unmet;
  }
  ASSIGN_OR_RETURN(update.metadata, apply());
  if (!update.metadata) return update;  // The updates change nothing.
  ASSIGN_OR_RETURN(update.effect, CheckNewMetadata(context_, indexer_, table, *update.metadata,
                                                   new_snapshots, request.caller()));
  if (const std::optional<int64_t> snapshot_id = TurnSnapshotOf(commit)) {
    update.after_move = [this, id = *snapshot_id](TableEdit& edit) {
      turns_.EndInStep(edit, id);
      return absl::OkStatus();
    };
  }
  return update;
}

absl::StatusOr<PointerUpdate> RestUpdates::PlanNewTable(const RestRequest& request,
                                                        const RestRequest::Table& named) {
  const auto& [name, commit] = *named.change;
  RETURN_IF_ERROR(CheckNameIsFree(context_.store, name, Kind::kTable));
  const std::string uuid = commit.uuid().empty() ? NewUuid() : commit.uuid();
  RETURN_IF_ERROR(CheckUuidIsFree(context_.store, uuid));
  ASSIGN_OR_RETURN(const store::MaybeValue dropped, context_.store.Get(keys::Tombstone(uuid)));
  if (dropped) return Invalid("the table with UUID ", uuid, " has been created and dropped");

  ASSIGN_OR_RETURN(std::string location, DefaultLocation(context_, name, uuid));
  ASSIGN_OR_RETURN(iceberg::TableMetadata metadata,
                   commit.Create(uuid, std::move(location), context_.NowMs()));
  ASSIGN_OR_RETURN(PointerEffect effect,
                   CheckNewTable(context_, name, metadata, request.caller(), Origin::kCommit));
  ASSIGN_OR_RETURN(const RestCommitId commit_id, LookUpCommitId(commit, nullptr));
  PointerUpdate update{
      .new_table = name, .metadata = std::move(metadata), .effect = std::move(effect)};
  update.info.set_commit_id(commit_id.id);
  return update;
}

}  // namespace firn::catalog
