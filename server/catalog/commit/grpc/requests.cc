#include "server/catalog/commit/grpc/requests.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/iceberg/metadata/snapshot_summary.h"
#include "common/util/text.h"
#include "server/base/digest.h"
#include "server/catalog/request/content_files.h"
#include "server/catalog/request/engine_stream_ids.h"

namespace firn::catalog {
namespace {

absl::Status CheckFields(const v1::CommitRequest& request) {
  if (!request.has_change()) return Invalid("change is required");
  if (request.has_base_snapshot() && request.base().version() != 0) {
    return Invalid("give base.version or base_snapshot, not both");
  }
  if (request.has_stream()) RETURN_IF_ERROR(CheckId(request.stream().app_id(), "stream.app_id"));
  RETURN_IF_ERROR(CheckMap(request.labels(), limits::kMaxLabelBytes, "labels"));
  for (const auto& [key, value] : request.snapshot_properties()) {
    if (iceberg::SnapshotSummary::IsReserved(key) || absl::StartsWith(key, "firn.")) {
      return Invalid("snapshot_properties: ", Quoted(key), " is set by the server");
    }
  }
  return CheckMap(request.snapshot_properties(), limits::kMaxLabelBytes, "snapshot_properties");
}

}  // namespace

std::string RequestDigest(absl::string_view call,
                          std::initializer_list<const google::protobuf::MessageLite*> parts) {
  // No part has a map, so equal messages have equal bytes.
  std::string bytes(call);
  for (const auto* part : parts) {
    absl::StrAppend(&bytes, " ", part->ByteSizeLong(), ":");
    part->AppendToString(&bytes);
  }
  return Digest(bytes);
}

RequestedChange ToRequestedChange(const v1::Change& change) {
  RequestedChange requested{.operation = change.operation(), .isolation = change.isolation()};
  if (change.has_schema_id()) requested.schema_id = change.schema_id();
  requested.may_be_empty = change.allow_empty();
  if (change.has_row_map()) requested.row_map = &change.row_map();
  requested.drops_unused_deletes = change.drop_unused_deletes();
  const auto waives = [&](v1::Waiver waiver) {
    return std::ranges::count(change.waivers(), waiver) > 0;
  };
  requested.waivers = {.schema_changes = waives(v1::WAIVER_SCHEMA_CHANGES),
                       .removed_files = waives(v1::WAIVER_REMOVED_FILES),
                       .deleted_rows = waives(v1::WAIVER_DELETED_ROWS),
                       .unmatched_deletes = waives(v1::WAIVER_UNMATCHED_DELETES)};

  requested.added_count = change.add_files_size();
  requested.read_added = [&change](int index, const auto& table, const auto& schema,
                                   std::optional<int32_t> default_spec_id) {
    absl::StatusOr<iceberg::DataFile> file =
        ReadContentFile(change.add_files(index), table, schema, default_spec_id);
    if (file.ok()) file->sequence_number = kUnnumbered;
    return file;
  };
  requested.adds_position_deletes =
      std::ranges::count(change.add_files(), v1::FILE_CONTENT_POSITION_DELETES,
                         &v1::ContentFile::content) > 0;
  for (const v1::FileRef& ref : change.remove_files()) {
    requested.removed.push_back({ref.path(), ref.has_content_offset()
                                                 ? ref.content_offset()
                                                 : iceberg::FileId::kWholeFile});
  }

  if (change.has_read_predicate()) requested.read_predicate = &change.read_predicate();
  requested.read_files.assign(change.read_files().begin(), change.read_files().end());
  return requested;
}

absl::StatusOr<FileCommit> ToFileCommit(const v1::CommitRequest& request, const Caller& caller) {
  ASSIGN_OR_RETURN(v1::CommitInfo info, ReadCommitInfo(request, caller));
  RETURN_IF_ERROR(CheckFields(request));
  FileCommit commit{.table = request.table(),
                    .base = request.base(),
                    .change = ToRequestedChange(request.change()),
                    .digest = RequestDigest("Commit", {&request.change(), &request.stream()}),
                    .stream_ids = EngineStreamIds(request.snapshot_properties()),
                    .caller = &caller};
  if (request.has_base_snapshot()) commit.base_snapshot = &request.base_snapshot();
  commit.change.may_predate_base = request.has_base_snapshot();
  // An engine's stream finds its last commit by the summary, whatever the request says.
  commit.entry.set_may_share_snapshot(request.may_share_snapshot() && commit.stream_ids.empty());
  *info.mutable_labels() = request.labels();
  if (request.has_stream()) {
    *info.mutable_stream() = request.stream();
    commit.stream_ids.push_back(request.stream().app_id());
  }
  *commit.entry.mutable_info() = std::move(info);
  *commit.entry.mutable_snapshot_properties() = request.snapshot_properties();
  return commit;
}

}  // namespace firn::catalog
