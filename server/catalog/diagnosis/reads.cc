#include "server/catalog/diagnosis/reads.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "server/base/limits.h"
#include "server/catalog/commit/concurrent_commits.h"
#include "server/catalog/commit/pointer/past_snapshot.h"
#include "server/catalog/diagnosis/diff.h"
#include "server/catalog/file_index/file_record.h"
#include "server/catalog/refusals/descriptions.h"
#include "server/catalog/request/predicates.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;

// A page looks at no more commits than this, so that a call is short even if none of them matches.
constexpr int64_t kMaxCommitsExamined = 20'000;
constexpr int kMaxFilesListed = 100;

absl::StatusOr<int64_t> FindReadVersion(const TableState& table,
                                        const v1::ExplainReadRequest& request) {
  if (request.has_time()) {
    v1::PastVersion past;
    *past.mutable_time() = request.time();
    return FindPastVersion(table, past);
  }
  if (!request.has_snapshot_id()) return Invalid("a snapshot_id or a time is required");
  ASSIGN_OR_RETURN(const int64_t last, table.LastVersionWith(request.snapshot_id()));
  if (last > 0) return table.FirstVersionWithSnapshotOf(last);
  return absl::NotFoundError(absl::StrCat(
      "the kept history has no version at which main was at snapshot ", request.snapshot_id()));
}

// Finds the files of a commit that may match a filter, by the test that the conflict rules use.
class Matcher {
 public:
  Matcher(const TableState& table, const Definition& definition,
          const conflict::Expression& predicate)
      : table_(table), definition_(definition), filter_(predicate, definition->specs) {}

  absl::Status AddFiles(int64_t version, v1::ExplainReadResponse::Commit& out) {
    return commits_.ForEach(table_, {.first = version, .last = version},
                            [&](const conflict::ConcurrentCommit& commit) {
                              AddFiles(commit, out);
                              return absl::OkStatus();
                            });
  }

 private:
  void AddFiles(const conflict::ConcurrentCommit& commit,
                v1::ExplainReadResponse::Commit& out) const {
    const auto add = [&](const DataFile& file, bool removed) {
      out.set_file_count(out.file_count() + 1);
      if (out.files_size() == kMaxFilesListed) return;
      *out.add_files() = ToFileChange(ToRecord(file), removed, commit.version, *definition_);
    };
    for (const DataFile& file : commit.added) {
      if (file.is_data() && filter_.MightMatch(file)) add(file, false);
    }
    for (const DataFile* file : MatchingDeletes(filter_, commit)) add(*file, false);
    for (const DataFile& file : commit.removed) {
      if (file.is_data() && filter_.MightMatch(file)) add(file, true);
    }
  }

  const TableState& table_;
  const Definition definition_;
  const conflict::FileFilter filter_;
  ConcurrentCommits commits_;
};

}  // namespace

absl::StatusOr<v1::ExplainReadResponse> ListCommitsSinceRead(
    StoreContext& context, const TableState& table, const v1::ExplainReadRequest& request) {
  ASSIGN_OR_RETURN(const int limit, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const int64_t read_version, FindReadVersion(table, request));
  ASSIGN_OR_RETURN(const Definition definition, context.definitions.Newest(table));
  conflict::Expression predicate = conflict::Expression::Constant(true);
  if (request.has_predicate()) {
    ASSIGN_OR_RETURN(predicate,
                     Within(Bind(request.predicate(), definition->schema()), "predicate"));
  }
  v1::ExplainReadResponse response;
  response.set_read_version(read_version);
  // A token is the last version that its page has looked at.
  const std::string token_prefix = table.uuid() + ":";
  int64_t after = read_version;
  if (absl::string_view token = request.page_token(); token.empty()) {
    ASSIGN_OR_RETURN(*response.mutable_schema_changes(),
                     DescribeChanges(context, table, after, table.version(), Scope::kLayout));
  } else if (!absl::ConsumePrefix(&token, token_prefix) || !absl::SimpleAtoi(token, &after) ||
             after < 0 || after > table.version()) {
    return Invalid("page_token is not from this table's history");
  }

  const int64_t last = table.head().indexed_version();
  Matcher matcher(table, definition, predicate);
  size_t bytes = 0;
  RETURN_IF_ERROR(ScanRows<records::LogEntry>(
      table.reader(), table.keys().Log().Between(after + 1, last),
      [&](absl::string_view, const records::LogEntry& entry) -> absl::StatusOr<bool> {
        after = entry.info().version();
        v1::ExplainReadResponse::Commit commit;
        RETURN_IF_ERROR(matcher.AddFiles(after, commit));
        // The files that a rollback brings back, and those of a gap, are not recorded.
        if (commit.file_count() > 0 || entry.info().operation() == v1::OPERATION_ROLLBACK ||
            entry.pointer().is_gap()) {
          ASSIGN_OR_RETURN(*commit.mutable_info(), table.Info(entry));
          bytes += (*response.add_commits() = std::move(commit)).ByteSizeLong();
        } else {
          response.set_other_commits(response.other_commits() + 1);
        }
        return response.commits_size() < limit && bytes < limits::kMessageTargetBytes &&
               response.other_commits() < kMaxCommitsExamined;
      }));
  if (after < last) response.set_next_page_token(absl::StrCat(token_prefix, after));
  return response;
}

}  // namespace firn::catalog
