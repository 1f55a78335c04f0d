#include "server/catalog/file_commits.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/strings/match.h"
#include "iceberg/snapshot_summary.h"
#include "server/base/limits.h"
#include "server/catalog/file_index.h"
#include "server/catalog/file_record.h"
#include "server/catalog/properties.h"
#include "server/catalog/validation.h"
#include "util/arithmetic.h"
#include "wire/details.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;

constexpr absl::Duration kBacklogRetryDelay = absl::Milliseconds(500);
// How often pointer commits may make a file commit start over before they are held back.
constexpr int kLossesBeforeTurn = 3;
// Publishing starts early, at this share of the backlog, so that a busy table never reaches it.
constexpr int kEarlyPublishDivisor = 8;

absl::Status CheckRequest(const v1::CommitRequest& request) {
  RETURN_IF_ERROR(CheckId(request.commit_id(), "commit_id"));
  RETURN_IF_ERROR(CheckLength(request.writer(), limits::kMaxIdBytes, "writer"));
  if (!request.has_change()) return Invalid("change is required");
  if (request.has_stream()) RETURN_IF_ERROR(CheckId(request.stream().app_id(), "stream.app_id"));
  RETURN_IF_ERROR(CheckMap(request.labels(), limits::kMaxLabelBytes, "labels"));
  for (const auto& [key, value] : request.snapshot_properties()) {
    if (iceberg::SnapshotSummary::IsReserved(key) || absl::StartsWith(key, "firn.")) {
      return Invalid("snapshot_properties: ", Quoted(key), " is set by the server");
    }
  }
  return CheckMap(request.snapshot_properties(), limits::kMaxLabelBytes, "snapshot_properties");
}

v1::CommitResponse Respond(const TableView& table, int64_t version, bool replayed) {
  v1::CommitResponse response;
  *response.mutable_version() = table.At(version);
  response.set_replayed(replayed);
  return response;
}

// Rule 3: the version that carried this batch or a later one, if the base had seen it.
absl::StatusOr<std::optional<int64_t>> FindBatch(Context& context, const v1::CommitRequest& request,
                                                 const TableView& table) {
  if (!request.has_stream()) return std::nullopt;
  int64_t base = request.base().version();
  if (base < table.head().oldest_version()) {
    ASSIGN_OR_RETURN(const Definition newest, context.definitions.Newest(table));
    if (base == 0 || ReadsNothing(request.change(), newest->schema())) base = table.version();
  }
  ASSIGN_OR_RETURN(const auto mark,
                   table.MarkAt(request.stream().app_id(), std::max<int64_t>(base, 0)));
  if (!mark || request.stream().batch() > mark->batch) return std::nullopt;
  return mark->version;
}

// A deletion vector goes with its data file.
absl::Status RemoveOrphanedVectors(const TableView& table, const conflict::Change& change,
                                   records::Delta& delta) {
  if (change.table->format_version < 3 || !table.head().has_had_deletes()) return absl::OkStatus();
  std::set<iceberg::FileId> removed;
  std::set<std::string> partitions;
  for (const records::File& file : delta.removed()) {
    removed.insert(IdOf(file));
    partitions.insert(file.partition_key());
  }
  for (const std::string& partition : partitions) {
    ASSIGN_OR_RETURN(const std::vector<DataFile> deletes,
                     file_index::InPartition(table, partition, false, table.version()));
    for (const DataFile& file : deletes) {
      if (file.is_deletion_vector() && removed.contains({std::string(file.target())}) &&
          !removed.contains(file.id())) {
        *delta.add_removed() = ToRecord(file);
      }
    }
  }
  return absl::OkStatus();
}

// Gives the commit its sequence number, and its rows their ids.
absl::Status Number(const conflict::Change& change, records::Head& head, records::LogEntry& entry,
                    records::Delta& delta) {
  const int format = change.table->format_version;
  if (format > 1) head.set_last_sequence_number(SaturatingAdd(head.last_sequence_number(), 1));
  head.set_main_sequence_number(head.last_sequence_number());
  entry.set_first_row_id(head.next_row_id());
  if (format > 2) {
    head.set_next_row_id(SaturatingAdd(head.next_row_id(), head.unnumbered_rows()));
    head.clear_unnumbered_rows();
  }
  for (records::File& file : *delta.mutable_added()) {
    // A rewrite's rows are as old as its base, so that later equality deletes still reach them.
    const bool rewritten = change.is_rewrite() && IsData(file);
    file.set_sequence_number(rewritten ? change.base_sequence_number : head.main_sequence_number());
    if (format > 2 && IsData(file)) {
      file.set_first_row_id(head.next_row_id());
      head.set_next_row_id(SaturatingAdd(head.next_row_id(), file.record_count()));
    }
  }
  entry.set_next_row_id(head.next_row_id());
  if (std::max(head.next_row_id(), head.last_sequence_number()) ==
      std::numeric_limits<int64_t>::max()) {
    return Invalid(
        "change.add_files: record_count overflows the table's row ids or sequence numbers");
  }
  return absl::OkStatus();
}

// What the commit writes, as far as it can be made before its place in the log is known.
struct Draft {
  Draft(const v1::CommitRequest& request, const conflict::Change& change) {
    v1::CommitInfo& info = *entry.mutable_info();
    info.set_commit_id(request.commit_id());
    info.set_writer(request.writer());
    info.set_operation(change.operation);
    info.set_base_version(request.base().version());
    *info.mutable_labels() = request.labels();
    if (request.has_stream()) *info.mutable_stream() = request.stream();
    *entry.mutable_snapshot_properties() = request.snapshot_properties();
    delta.set_operation(change.operation);
    *delta.mutable_added() = ToRecords(change.added);
    *delta.mutable_removed() = ToRecords(change.removed);
  }

  records::LogEntry entry;
  records::Delta delta;
};

absl::Status Apply(TableEdit& table, const conflict::Change& change, Draft draft,
                   const std::string& digest, absl::Time now) {
  auto& [entry, delta] = draft;
  RETURN_IF_ERROR(RemoveOrphanedVectors(table, change, delta));
  RETURN_IF_ERROR(Number(change, table.mutable_head(), entry, delta));
  entry.mutable_info()->set_added_files(delta.added_size());
  entry.mutable_info()->set_removed_files(delta.removed_size());
  table.mutable_head().set_backlog(table.head().backlog() + PublishingCost(entry));
  table.Append(std::move(entry), digest, now);
  for (const records::File& file : delta.removed()) {
    RETURN_IF_ERROR(file_index::Remove(table, IdOf(file), table.version()));
  }
  for (const records::File& file : delta.added()) {
    RETURN_IF_ERROR(file_index::Add(table, file, table.version()));
  }
  table.transaction().Put(table.keys().Deltas().At(table.version()), delta);
  table.mutable_head().set_indexed_version(table.version());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::CommitResponse> FileCommits::Commit(const v1::CommitRequest& request) {
  RETURN_IF_ERROR(CheckRequest(request));
  ASSIGN_OR_RETURN(v1::CommitResponse response, Land(request));
  if (request.wait_for_publish()) {
    // Any other code would tell the writer that the commit had not landed.
    if (const absl::Status published = AwaitSnapshot(response); !published.ok()) {
      return absl::UnavailableError(absl::StrCat(
          "committed as version ", response.version().version(), ", but ", published.message()));
    }
  }
  return response;
}

absl::StatusOr<v1::CommitResponse> FileCommits::Land(const v1::CommitRequest& request) {
  const std::string digest = Digest("Commit", {&request.change(), &request.stream()});
  std::optional<KeyedLock> turn;
  for (int losses = 0;;) {
    ASSIGN_OR_RETURN(const TableView table, context_.Open(request.table()));
    absl::StatusOr<v1::CommitResponse> response = Attempt(request, digest, table);
    if (!IsStale(response.status())) return response;
    turn.reset();
    if (turns_.AwaitLease(table.uuid())) continue;
    if (++losses >= kLossesBeforeTurn) turn.emplace(turns_.HoldPointerCommits(table.uuid()));
  }
}

absl::StatusOr<v1::CommitResponse> FileCommits::Attempt(const v1::CommitRequest& request,
                                                        const std::string& digest,
                                                        const TableView& table) {
  ASSIGN_OR_RETURN(std::optional<int64_t> landed, FindLanded(table, request.commit_id(), digest));
  if (!landed) {
    RETURN_IF_ERROR(CheckSameTable(context_, table, request.base()));
    ASSIGN_OR_RETURN(landed, FindBatch(context_, request, table));
  }
  if (landed) return Respond(table, *landed, true);
  if (table.head().indexed_version() < table.version()) {
    RETURN_IF_ERROR(indexer_.Index(table, table.version()).status());
    return Stale();
  }
  if (turns_.IsLeased(table.head())) return Stale();

  ASSIGN_OR_RETURN(const Definition newest, context_.definitions.Newest(table));
  ASSIGN_OR_RETURN(const Validation validation,
                   Validation::Begin(context_, table, request.base(), request.change(),
                                     request.stream().app_id()));
  const Draft draft(request, validation.change());
  int64_t version = 0;
  int64_t backlog = 0;
  RETURN_IF_ERROR(context_.Edit(table.uuid(), [&](TableEdit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(const auto receipt, edit.FindReceipt(request.commit_id()));
    if (receipt || turns_.IsLeased(edit.head())) return Stale();
    RETURN_IF_ERROR(validation.Finish(edit));
    RETURN_IF_ERROR(CheckBacklog(edit));
    RETURN_IF_ERROR(Apply(edit, validation.change(), draft, digest, context_.clock.Now()));
    version = edit.version();
    backlog = edit.head().backlog();
    return absl::OkStatus();
  }));

  context_.Announce(table.uuid());

  const bool urgent = backlog >= context_.options.max_backlog / kEarlyPublishDivisor;
  publisher_.Schedule(table.uuid(), urgent ? absl::ZeroDuration() : PublishInterval(*newest));
  return Respond(table, version, false);
}

absl::Status FileCommits::CheckBacklog(const TableView& table) const {
  if (table.head().backlog() < context_.options.max_backlog) return absl::OkStatus();
  absl::Status status = absl::ResourceExhaustedError(
      absl::StrCat(table.version() - table.head().published_version(), " commits of ",
                   wire::ToString(table.head().name()), " are waiting to be published"));
  wire::SetRetryDelay(status, kBacklogRetryDelay);
  return status;
}

absl::Status FileCommits::AwaitSnapshot(v1::CommitResponse& response) {
  const v1::TableVersion& landed = response.version();
  ASSIGN_OR_RETURN(const TableView table,
                   publisher_.Publish(landed.table_uuid(), landed.version()));
  // A replayed stream batch may be older than the history that is kept.
  if (landed.version() < table.head().oldest_version()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::CommitInfo info, table.Info(landed.version()));
  response.set_snapshot_id(info.snapshot_id());
  return absl::OkStatus();
}

}  // namespace firn::catalog
