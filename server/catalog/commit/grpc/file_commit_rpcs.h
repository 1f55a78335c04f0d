#pragma once

#include <functional>
#include <vector>

#include "server/catalog/commit/file/file_committer.h"
#include "server/catalog/publisher/publisher.h"

namespace firn::catalog {

// Answers the RPCs `Commit` and `CommitTables`. Thread-safe.
class FileCommitRpcs {
 public:
  FileCommitRpcs(StoreContext& context, FileCommitter& committer, Publisher& publisher)
      : context_(context), committer_(committer), publisher_(publisher) {}

  absl::StatusOr<v1::CommitResponse> Commit(const v1::CommitRequest& request,
                                            const Caller& caller = {});
  absl::StatusOr<v1::CommitTablesResponse> CommitTables(const v1::CommitTablesRequest& request,
                                                        const Caller& caller = {});

  using QuickAnswer = FileCommitter::QuickAnswer;

  // `Commit` for a thread that must not block; see FileCommitter::TryQuickCommit. `done` also gets
  // nullopt if the request is not small. `request` and `caller` must last until it runs.
  void TryQuickCommit(const v1::CommitRequest& request, const Caller& caller,
                      std::function<void(QuickAnswer)> done);

 private:
  using Requests = std::vector<const v1::CommitRequest*>;

  absl::StatusOr<std::vector<v1::CommitResponse>> CommitAll(const Requests& requests,
                                                            const Caller& caller,
                                                            bool is_transaction);
  absl::Status RecordConflict(const absl::Status& status, const Requests& requests,
                              const Caller& caller, bool is_transaction);
  absl::Status AwaitSnapshot(v1::CommitResponse& response);

  StoreContext& context_;
  FileCommitter& committer_;
  Publisher& publisher_;
};

}  // namespace firn::catalog
