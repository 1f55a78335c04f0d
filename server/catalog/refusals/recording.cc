#include "server/catalog/refusals/recording.h"

#include <set>

#include "common/wire/details.h"
#include "server/base/log.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/refusals/descriptions.h"
#include "server/catalog/refusals/refusal_log.h"
#include "server/catalog/request/properties.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

constexpr int kMaxFilesLookedUp = 1000;
constexpr size_t kMaxPartitions = 100;
// Limits the total size of the overlapping files' paths, so that a record fits in a gRPC message.
constexpr size_t kMaxPathBytes = size_t{3} << 20;

// The times between which a writer read the table, given that it read a version from `version` to
// `last`.
absl::StatusOr<v1::Refusal::Read> ReadOf(const TableState& table, int64_t version, int64_t last) {
  v1::Refusal::Read read;
  read.set_version(version);
  if (version < table.head().oldest_version() || version > table.version()) return read;
  ASSIGN_OR_RETURN(const records::LogEntry entry, table.Entry(version));
  *read.mutable_earliest() = entry.info().time();
  if (last >= table.version()) return read;
  ASSIGN_OR_RETURN(const records::LogEntry next, table.Entry(VersionAfter(table.head(), last)));
  *read.mutable_latest() = next.info().time();
  return read;
}

absl::Status AddOverlap(const TableState& table, const iceberg::TableDefinition& definition,
                        v1::Refusal& facts) {
  auto& paths = *facts.mutable_conflict()->mutable_overlapping_files();
  facts.set_overlapping_file_count(paths.size());
  std::vector<iceberg::FileId> ids;
  size_t bytes = 0;
  int kept = 0;
  for (; kept < paths.size() && (bytes += paths[kept].size()) < kMaxPathBytes; ++kept) {
    if (kept < kMaxFilesLookedUp) ids.push_back({paths[kept]});
  }
  paths.DeleteSubrange(kept, paths.size() - kept);

  ASSIGN_OR_RETURN(const auto intervals, file_index::LastLiveIntervals(table, ids));
  std::set<std::string> keys;
  for (const auto& interval : intervals) {
    if (interval && keys.size() < kMaxPartitions) keys.insert(interval->partition_key());
  }
  for (const std::string& key : keys) {
    if (std::string name = DescribePartition(definition, key); !name.empty()) {
      facts.add_partitions(std::move(name));
    }
  }
  return absl::OkStatus();
}

absl::Status AddHistory(StoreContext& context, const TableState& table, bool has_read_snapshot,
                        v1::Refusal& facts) {
  if (const int64_t base = facts.conflict().winner().base_version(); base > 0) {
    const bool is_engine = facts.conflict().winner().rebased();
    ASSIGN_OR_RETURN(
        *facts.mutable_winner_read(),
        ReadOf(table, is_engine ? table.FirstVersionWithSnapshotOf(base) : base, base));
  }
  const int64_t base = facts.loser().base_version();
  // After TABLE_REPLACED, the base is a version of another table.
  if (base <= 0 || facts.conflict().code() == v1::Conflict::CODE_TABLE_REPLACED) {
    return absl::OkStatus();
  }
  if (IsSkipped(table.head(), base)) return absl::OkStatus();
  const int64_t first = has_read_snapshot ? table.FirstVersionWithSnapshotOf(base) : base;
  ASSIGN_OR_RETURN(*facts.mutable_loser_read(), ReadOf(table, first, base));
  ASSIGN_OR_RETURN(
      *facts.mutable_schema_changes(),
      DescribeChanges(context, table, first, facts.conflict().current().version(), Scope::kLayout));
  return absl::OkStatus();
}

void AddChange(const v1::Change& change, const iceberg::TableDefinition& table,
               records::Refusal& refusal) {
  v1::CommitInfo& info = *refusal.mutable_facts()->mutable_loser();
  info.set_operation(change.operation());
  info.set_added_files(change.add_files_size());
  info.set_removed_files(change.remove_files_size());
  refusal.set_was_checked_by_rules(true);
  refusal.set_is_serializable(change.isolation() == v1::ISOLATION_UNSPECIFIED
                                  ? IsSerializableByDefault(table)
                                  : change.isolation() == v1::ISOLATION_SERIALIZABLE);
  const bool changes_rows =
      change.operation() == v1::OPERATION_OVERWRITE || change.operation() == v1::OPERATION_DELETE;
  refusal.set_has_read_everything(change.has_read_predicate() ? change.read_predicate().constant()
                                                              : changes_rows);
}

absl::Status Record(StoreContext& context, const Loser& loser, records::Refusal& refusal) {
  v1::Refusal& facts = *refusal.mutable_facts();
  facts.set_call(loser.call);
  *facts.mutable_loser() = loser.info;
  refusal.set_is_merge(loser.is_merge);
  const std::string uuid = facts.conflict().current().table_uuid();
  ASSIGN_OR_RETURN(const TableState table, TableState::Open(context.store, uuid));
  ASSIGN_OR_RETURN(const Definition definition, context.definitions.Newest(table));
  if (loser.change != nullptr) AddChange(*loser.change, *definition, refusal);
  RETURN_IF_ERROR(AddOverlap(table, *definition, facts));
  if (const v1::BaseSnapshot* base = loser.base_snapshot) {
    ASSIGN_OR_RETURN(const int64_t version, table.LastVersionWith(SnapshotIdOf(*base)));
    facts.mutable_loser()->set_base_version(version);
  }
  RETURN_IF_ERROR(AddHistory(context, table,
                             loser.base_snapshot != nullptr || facts.call() == kRestCall, facts));
  RETURN_IF_ERROR(refusal_log::Add(context, uuid, refusal));
  log::Debug("refused a commit to ", wire::ToString(table.head().name()), " as conflict ",
             facts.conflict().id(), ": ", facts.conflict().explanation());
  return absl::OkStatus();
}

}  // namespace

Loser LoserOf(const char* call, const v1::CommitRequest& request) {
  Loser loser{.call = call, .change = &request.change()};
  loser.info.set_commit_id(request.commit_id());
  loser.info.set_writer(request.writer());
  loser.info.set_base_version(request.base().version());
  if (request.has_base_snapshot()) loser.base_snapshot = &request.base_snapshot();
  *loser.info.mutable_labels() = request.labels();
  if (request.has_stream()) *loser.info.mutable_stream() = request.stream();
  return loser;
}

absl::Status RecordRefusal(StoreContext& context, const absl::Status& status, const Loser& loser) {
  std::optional<v1::Conflict> conflict = wire::GetConflict(status);
  if (!conflict) return status;
  records::Refusal refusal;
  *refusal.mutable_facts()->mutable_conflict() = *conflict;
  if (const absl::Status recorded = Record(context, loser, refusal); !recorded.ok()) {
    log::Warning("cannot record a conflict: ", recorded.message());
    return status;
  }
  conflict->set_id(refusal.facts().conflict().id());
  absl::Status identified = status;
  wire::SetConflict(identified, *conflict);
  return identified;
}

}  // namespace firn::catalog
