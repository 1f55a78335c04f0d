#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/replies.h"
#include "client/cli/table_info.h"
#include "client/cli/where.h"
#include "iceberg/literal_text.h"
#include "util/arithmetic.h"
#include "wire/names.h"
#include "wire/value.h"

namespace firn::cli {
namespace {

constexpr int64_t kDefaultHistoryLines = 50;

std::string FormatPartition(const v1::ContentFile& file, const iceberg::TableDefinition& table) {
  const iceberg::PartitionSpec* spec = table.FindSpec(file.spec_id());
  if (spec == nullptr) return "?";
  Strings pairs;
  for (int i = 0; i < std::min<int64_t>(file.partition_size(), std::ssize(spec->fields)); ++i) {
    const iceberg::Type type = table.PartitionType(spec->fields[i]);
    const absl::StatusOr<iceberg::Literal> value = wire::FromValue(type, file.partition(i));
    pairs.push_back(
        absl::StrCat(spec->fields[i].name, "=", value.ok() ? FormatLiteral(type, *value) : "?"));
  }
  return absl::StrJoin(pairs, "/");
}

std::string FormatTime(const v1::CommitInfo& commit) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(commit.time().seconds()),
                          absl::UTCTimeZone());
}

std::string FormatOperation(const v1::CommitInfo& commit) {
  return wire::ToString(commit.operation()) + (commit.rebased() ? " (rebased)" : "");
}

std::string FormatFiles(const v1::CommitInfo& commit) {
  Strings counts;
  if (commit.added_files() > 0) counts.push_back(absl::StrCat("+", commit.added_files()));
  if (commit.removed_files() > 0) counts.push_back(absl::StrCat("-", commit.removed_files()));
  return absl::StrJoin(counts, " ");
}

absl::StatusOr<v1::ListHistoryResponse> FetchHistory(const Client& client,
                                                     const Arguments& arguments) {
  v1::ListHistoryRequest request;
  ASSIGN_OR_RETURN(*request.mutable_table(), wire::ParseTableName(arguments.name));
  v1::ListHistoryResponse history;
  if (!arguments.commit_id.empty()) {
    v1::GetCommitRequest one;
    *one.mutable_table() = request.table();
    one.set_commit_id(arguments.commit_id);
    ASSIGN_OR_RETURN(const v1::GetCommitResponse found, client.GetCommit(one));
    *history.add_commits() = found.commit();
    return history;
  }
  const int64_t limit = arguments.limit.value_or(kDefaultHistoryLines);
  const auto enough = [&](const v1::ListHistoryResponse& all) {
    return limit > 0 && all.commits_size() >= limit;
  };
  ASSIGN_OR_RETURN(history, AllPages(client, &Client::ListHistory, request, enough));
  while (limit > 0 && history.commits_size() > limit) history.mutable_commits()->RemoveLast();
  return history;
}

}  // namespace

absl::Status ListFiles(const Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const TableInfo info,
                   TableInfo::Fetch(session.client, arguments.name, arguments.version));
  v1::PlanScanRequest request;
  *request.mutable_table() = info.table.name();
  request.set_version(info.table.version().version());
  if (arguments.where) {
    ASSIGN_OR_RETURN(*request.mutable_predicate(),
                     Within(ReadWhere(*arguments.where, info.definition.schema()), "--where"));
  }
  ASSIGN_OR_RETURN(Scan scan, session.client.PlanScan(request));
  if (session.json) {
    v1::PlanScanResponse whole;
    *whole.mutable_version() = scan.table.version();
    for (auto& task : scan.tasks) *whole.add_tasks() = std::move(task);
    return Report(session, whole, "");
  }
  TextTable files({"PATH", "PARTITION", ">ROWS", ">SIZE", ""});
  int64_t rows = 0;
  int64_t bytes = 0;
  for (const auto& task : scan.tasks) {
    const v1::ContentFile& file = task.data_file();
    files.AddRow(
        {file.path(), FormatPartition(file, info.definition), absl::StrCat(file.record_count()),
         FormatBytes(file.size_bytes()),
         task.delete_files().empty() ? "" : Count(task.delete_files_size(), "delete file")});
    rows = SaturatingAdd(rows, file.record_count());
    bytes = SaturatingAdd(bytes, file.size_bytes());
  }
  if (!scan.tasks.empty()) files.Print();
  PrintLine(absl::StrCat(Count(std::ssize(scan.tasks), "file"), ", ", Count(rows, "row"), ", ",
                         FormatBytes(bytes), " at version ", request.version()));
  return absl::OkStatus();
}

absl::Status ListHistory(const Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::ListHistoryResponse history, FetchHistory(session.client, arguments));
  if (session.json) return Report(session, history, "");
  TextTable table(
      {">VERSION", "TIME (UTC)", "OPERATION", "FILES", "WRITER", "SNAPSHOT", "COMMIT ID"});
  for (const v1::CommitInfo& commit : history.commits()) {
    table.AddRow({absl::StrCat(commit.version()), FormatTime(commit), FormatOperation(commit),
                  FormatFiles(commit), commit.writer(),
                  commit.has_snapshot_id() ? absl::StrCat(commit.snapshot_id()) : "",
                  commit.commit_id()});
  }
  table.Print();
  if (!arguments.limit && history.commits_size() == kDefaultHistoryLines) {
    PrintLine("There may be more; --limit 0 shows all.");
  }
  return absl::OkStatus();
}

absl::Status Watch(const Session& session, const Arguments& arguments) {
  v1::WatchTableRequest request;
  ASSIGN_OR_RETURN(*request.mutable_table(), wire::ParseTableName(arguments.name));
  if (arguments.after) request.mutable_after()->set_version(*arguments.after);
  int64_t printed = 0;
  return session.client.WatchTable(request, [&](const v1::CommitInfo& commit) {
    const std::string line =
        absl::StrFormat("%7d  %s  %-9s  %-11s  %s", commit.version(), FormatTime(commit),
                        FormatOperation(commit), FormatFiles(commit), commit.writer());
    return Report(session, commit, line).ok() && ++printed != arguments.limit;
  });
}

absl::Status ShowStream(const Session& session, const Arguments& arguments) {
  v1::GetStreamRequest request;
  ASSIGN_OR_RETURN(*request.mutable_table(), wire::ParseTableName(arguments.name));
  request.set_app_id(arguments.app_id);
  ASSIGN_OR_RETURN(const v1::GetStreamResponse last, session.client.GetStream(request));
  return Report(session, last,
                absl::StrCat("Stream ", arguments.app_id, " committed batch ",
                             last.stream().batch(), " as version ", last.version().version()));
}

}  // namespace firn::cli
