#include "server/catalog/commit/rest/winners.h"

#include <algorithm>
#include <functional>

#include "common/iceberg/metadata/race.h"
#include "common/wire/details.h"
#include "server/base/limits.h"
#include "server/catalog/commit/pointer/pointer_move.h"
#include "server/catalog/commit/rest/snapshot_commit.h"
#include "server/catalog/refusals/recording.h"
#include "server/catalog/refusals/refusals.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

// Bounds each search for a winner. A requirement that never held would otherwise scan all history.
constexpr int kMaxSearched = 100;

// The newest version, up to the last pointer commit, whose Publication `matches`. Zero if none is
// recent enough.
absl::StatusOr<int64_t> FindLastPointerCommit(
    const TableState& table, absl::FunctionRef<bool(const records::Publication&)> matches) {
  int64_t found = 0;
  int searched = 0;
  RETURN_IF_ERROR(ScanRows<records::Publication>(
      table.reader(), table.keys().Publications().Between(0, table.head().last_pointer_version()),
      [&](absl::string_view key, const records::Publication& publication) {
        if (matches(publication)) found = keys::Series::VersionOf(key);
        return found == 0 && ++searched < kMaxSearched;
      },
      store::Order::kDescending));
  return found;
}

// The last commit to take a sequence number, and with it any row ids.
absl::StatusOr<int64_t> FindLastNumbered(const TableState& table) {
  const records::Head& head = table.head();
  if (head.main_sequence_number() != head.last_sequence_number()) {
    return FindLastPointerCommit(table, std::mem_fn(&records::Publication::took_sequence_number));
  }
  int64_t version = table.version();
  for (int searched = 0; searched < kMaxSearched;
       ++searched, version = VersionBefore(head, version)) {
    ASSIGN_OR_RETURN(const v1::CommitInfo info, table.Info(version));
    if (info.operation() != v1::OPERATION_METADATA) return version;
  }
  return 0;
}

// The commit that moved the branch or tag `name` from where it is required to be. Zero if unknown.
absl::StatusOr<int64_t> FindMover(const TableState& table, const iceberg::Requirements& required,
                                  const std::string& name) {
  const auto ref = std::ranges::find(required.refs, name, &iceberg::Requirements::Ref::name);
  if (ref == required.refs.end()) return 0;
  if (name == iceberg::kMainBranch) {
    ASSIGN_OR_RETURN(const int64_t base, table.LastVersionWith(ref->snapshot_id));
    return base == 0 || base == table.version() ? 0 : VersionAfter(table.head(), base);
  }
  return FindLastPointerCommit(table, [&](const records::Publication& publication) {
    const auto moved = publication.moved_refs().find(name);
    return moved != publication.moved_refs().end() && moved->second == ref->snapshot_id.value_or(0);
  });
}

// The commit that broke a requirement on an id, such as the current schema's. If none did, the last
// pointer commit.
absl::StatusOr<int64_t> FindChanger(Definitions& definitions, const TableState& table,
                                    const iceberg::Requirements& required) {
  int64_t winner = table.head().last_pointer_version();
  int searched = 0;
  RETURN_IF_ERROR(definitions.ForEach(
      table, 0, table.version(),
      [&](int64_t version, const Definition& then) {
        const bool broken = std::ranges::any_of(
            required.ids, [&](const auto& id) { return (*then).*id.member != id.expected; });
        if (broken) winner = version;
        return broken && ++searched < kMaxSearched;
      },
      store::Order::kDescending));
  return winner;
}

// The conflict for a commit that failed a requirement and was not checked by the conflict rules.
// Its engine must load the table again and decide what to do.
v1::Conflict ConflictOfRequirement(const absl::Status& refusal, Definitions& definitions,
                                   const TableState& table, const iceberg::Requirements& required) {
  v1::Conflict conflict;
  conflict.set_code(v1::Conflict::CODE_POINTER_MOVED);
  conflict.set_resolution(v1::Conflict::RESOLUTION_RETRY);
  *conflict.mutable_current() = table.At(table.version());
  int64_t version = 1;
  switch (iceberg::RaceOf(refusal)) {
    case iceberg::Race::kTable:
      conflict.set_code(v1::Conflict::CODE_TABLE_REPLACED);
      conflict.set_resolution(v1::Conflict::RESOLUTION_STOP);
      break;
    case iceberg::Race::kNumbers:
      version = FindLastNumbered(table).value_or(0);
      break;
    case iceberg::Race::kRef:
      version = FindMover(table, required, iceberg::RefOf(refusal)).value_or(0);
      break;
    case iceberg::Race::kDefinition:
      conflict.set_code(v1::Conflict::CODE_METADATA_CHANGED);
      version = FindChanger(definitions, table, required).value_or(0);
      break;
  }
  if (const auto winner = table.Info(version); winner.ok()) *conflict.mutable_winner() = *winner;
  return conflict;
}

// Describes a refused REST commit as history would have shown it.
Loser LoserOf(const RestRequest::Table& named, const TableState& table, const Caller& caller) {
  const iceberg::TableCommit& commit = named.change->commit;
  Loser loser{kRestCall};
  v1::CommitInfo& info = loser.info;
  info.set_writer(caller.writer);
  info.set_principal(caller.principal);
  info.set_commit_id(named.commit_id.id);
  const bool moves_main =
      std::ranges::any_of(commit.All<iceberg::update::SetSnapshotRef>(),
                          [](const auto* set) { return set->name == iceberg::kMainBranch; });
  info.set_operation(moves_main ? v1::OPERATION_ROLLBACK : v1::OPERATION_METADATA);
  for (const auto* added : commit.All<iceberg::update::AddSnapshot>()) {
    const auto count = [&](const char* key) {
      return std::clamp<int64_t>(iceberg::IntProperty(added->snapshot.summary, key, 0), 0,
                                 INT32_MAX);
    };
    info.set_operation(OperationOf(&added->snapshot));
    loser.is_merge = IsFromMerge(added->snapshot);
    info.set_added_files(info.added_files() + count("added-data-files") +
                         count("added-delete-files"));
    info.set_removed_files(info.removed_files() + count("deleted-data-files") +
                           count("removed-delete-files"));
  }
  if (const auto added = SnapshotCommit::Of(commit); added && !added->is_on_main()) {
    info.set_branch(Abbreviate(Printable(added->branch), limits::kMaxIdBytes));
  }
  for (const auto& [name, snapshot_id] : commit.requirements.refs) {
    if (name == iceberg::kMainBranch) {
      info.set_base_version(table.LastVersionWith(snapshot_id).value_or(0));
    }
  }
  return loser;
}

}  // namespace

absl::Status NameWinner(const absl::Status& refusal, Definitions& definitions,
                        const TableState& table, const iceberg::Requirements& required,
                        const absl::Status& rebase) {
  if (!absl::IsAborted(refusal)) return refusal;
  std::string message(refusal.message());
  std::optional<v1::Conflict> conflict = wire::GetConflict(rebase);
  if (conflict) {
    absl::StrAppend(&message, ". ", rebase.message());
  } else {
    conflict = ConflictOfRequirement(refusal, definitions, table, required);
    if (const v1::CommitInfo& winner = conflict->winner(); conflict->has_winner()) {
      absl::StrAppend(&message, ". ", NameOfWriter(winner.writer()), " (version ", winner.version(),
                      ", ", wire::ToString(winner.operation()), ") came first");
    }
    if (!rebase.ok()) absl::StrAppend(&message, ". It was not rebased: ", rebase.message());
    conflict->set_explanation(Printable(message));
  }
  absl::Status named = absl::AbortedError(message);
  wire::SetConflict(named, *conflict);
  return named;
}

absl::Status RecordRestRefusal(StoreContext& context, const absl::Status& status,
                               const RestRequest& request) {
  std::optional<v1::Conflict> conflict = wire::GetConflict(status);
  if (!conflict) return status;
  for (const RestRequest::Table& named : request.tables()) {
    if (!named.opened || named.opened->state.uuid() != conflict->current().table_uuid()) continue;
    absl::Status recorded =
        RecordRefusal(context, status, LoserOf(named, named.opened->state, request.caller()));
    conflict = wire::GetConflict(recorded);
    if (!conflict || conflict->id().empty()) return recorded;
    return Reworded(recorded,
                    absl::StrCat(status.message(), " [firn explain ", conflict->id(), "]"));
  }
  return status;
}

}  // namespace firn::catalog
