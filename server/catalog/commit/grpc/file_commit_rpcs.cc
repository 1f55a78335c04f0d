#include "server/catalog/commit/grpc/file_commit_rpcs.h"

#include "common/wire/details.h"
#include "server/catalog/commit/grpc/requests.h"
#include "server/catalog/refusals/recording.h"

namespace firn::catalog {

absl::StatusOr<v1::CommitResponse> FileCommitRpcs::Commit(const v1::CommitRequest& request,
                                                          const Caller& caller) {
  ASSIGN_OR_RETURN(auto responses, CommitAll({&request}, caller, /*is_transaction=*/false));
  return std::move(responses.front());
}

absl::StatusOr<v1::CommitTablesResponse> FileCommitRpcs::CommitTables(
    const v1::CommitTablesRequest& request, const Caller& caller) {
  std::vector<const v1::TableName*> names;
  Requests requests;
  for (const v1::CommitRequest& commit : request.commits()) {
    names.push_back(&commit.table());
    requests.push_back(&commit);
  }
  RETURN_IF_ERROR(Within(CheckTablesOfCommit(names), "commits"));
  ASSIGN_OR_RETURN(auto responses, CommitAll(requests, caller, /*is_transaction=*/true));
  v1::CommitTablesResponse response;
  for (v1::CommitResponse& each : responses) *response.add_commits() = std::move(each);
  return response;
}

void FileCommitRpcs::TryQuickCommit(const v1::CommitRequest& request, const Caller& caller,
                                    std::function<void(QuickAnswer)> done) {
  const v1::Change& change = request.change();
  // Each file that a commit names takes reads of the store, and so may a base snapshot.
  constexpr int kMaxFilesNamed = 16;
  const auto named = change.remove_files_size() + change.read_files_size() +
                     (change.operation() == v1::OPERATION_APPEND ? 0 : change.add_files_size());
  if (named > kMaxFilesNamed || request.has_base_snapshot() || request.wait_for_publish()) {
    done(std::nullopt);
    return;
  }
  absl::StatusOr<FileCommit> commit = ToFileCommit(request, caller);
  if (!commit.ok()) {
    done(commit.status());
    return;
  }
  committer_.TryQuickCommit(*std::move(commit), std::move(done));
}

// Converts the requests, commits them, and then publishes for those that ask for it.
absl::StatusOr<std::vector<v1::CommitResponse>> FileCommitRpcs::CommitAll(const Requests& requests,
                                                                          const Caller& caller,
                                                                          bool is_transaction) {
  const auto about = [&](size_t i, const absl::Status& status) {
    return is_transaction ? Within(status, "commits[", i, "]") : status;
  };
  std::vector<FileCommit> commits;
  for (size_t i = 0; i < requests.size(); ++i) {
    absl::StatusOr<FileCommit> commit = ToFileCommit(*requests[i], caller);
    RETURN_IF_ERROR(about(i, commit.status()));
    if (is_transaction) commit->index = i;
    commits.push_back(*std::move(commit));
  }

  absl::StatusOr<std::vector<v1::CommitResponse>> responses = committer_.Commit(std::move(commits));
  if (!responses.ok()) return RecordConflict(responses.status(), requests, caller, is_transaction);

  for (size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i]->wait_for_publish()) continue;
    v1::CommitResponse& response = (*responses)[i];
    // Any other code than UNAVAILABLE would tell the writer that the commit had not landed.
    if (const absl::Status published = AwaitSnapshot(response); !published.ok()) {
      return about(i, absl::UnavailableError(absl::StrCat("committed as version ",
                                                          response.version().version(), ", but ",
                                                          published.message())));
    }
  }
  return responses;
}

// If `status` has a conflict, records it for `firn explain`, and returns it with its id.
absl::Status FileCommitRpcs::RecordConflict(const absl::Status& status, const Requests& requests,
                                            const Caller& caller, bool is_transaction) {
  const std::optional<v1::Conflict> conflict = wire::GetConflict(status);
  if (!conflict) return status;
  for (const v1::CommitRequest* request : requests) {
    if (is_transaction &&
        context_.FindUuid(request->table()).value_or("") != conflict->current().table_uuid()) {
      continue;
    }
    Loser loser = LoserOf(is_transaction ? "CommitTables" : "Commit", *request);
    loser.info.set_principal(caller.principal);
    return RecordRefusal(context_, status, loser);
  }
  return status;
}

// Publishes the commit, and adds the id of its snapshot to `response`.
absl::Status FileCommitRpcs::AwaitSnapshot(v1::CommitResponse& response) {
  const v1::TableVersion& landed = response.version();
  ASSIGN_OR_RETURN(const TableState table, publisher_.Publish(landed.table_uuid(), landed.version(),
                                                              Publisher::Closing::kSpaced));
  // A stream batch that is sent again may be older than the history that is kept.
  if (landed.version() < table.head().oldest_version()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::CommitInfo info, table.Info(landed.version()));
  response.set_snapshot_id(info.snapshot_id());
  response.set_snapshot_is_exact(info.snapshot_is_exact());
  return absl::OkStatus();
}

}  // namespace firn::catalog
