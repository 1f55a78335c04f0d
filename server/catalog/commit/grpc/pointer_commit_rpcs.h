#pragma once

#include <optional>
#include <string>

#include "server/catalog/commit/pointer/past_snapshot.h"
#include "server/catalog/commit/pointer/pointer_committer.h"
#include "server/catalog/indexer/indexer.h"

namespace firn::catalog {

// Answers the RPCs `SwapPointer`, `UpdateTable`, `RestoreTable` and `TagVersion`. Thread-safe.
class PointerCommitRpcs {
 public:
  PointerCommitRpcs(Context& context, Indexer& indexer, Publisher& publisher,
                    PointerCommitter& committer)
      : context_(context), indexer_(indexer), publisher_(publisher), committer_(committer) {}

  // Moves the pointer to a metadata file that the caller has written.
  absl::StatusOr<v1::SwapPointerResponse> Swap(const v1::SwapPointerRequest& request,
                                               const Caller& caller = {});

  // Applies the request's updates to the table's metadata, and writes the new file.
  absl::StatusOr<v1::UpdateTableResponse> Update(const v1::UpdateTableRequest& request,
                                                 const Caller& caller = {});

  absl::StatusOr<v1::RestoreTableResponse> Restore(const v1::RestoreTableRequest& request,
                                                   const Caller& caller = {});
  absl::StatusOr<v1::TagVersionResponse> TagVersion(const v1::TagVersionRequest& request,
                                                    const Caller& caller = {});

 private:
  using Planner = absl::FunctionRef<absl::StatusOr<PointerUpdate>(const TableState&)>;

  template <typename Response, typename Request>
  absl::StatusOr<Response> CommitOnce(const Request& request, const v1::CommitInfo& info,
                                      const std::string& digest, PointerCommit commit,
                                      Planner plan);
  using ApplyPastSnapshot = absl::FunctionRef<absl::Status(const PastSnapshot&, int64_t now_ms,
                                                           iceberg::MetadataBuilder&)>;
  template <typename Response, typename Request>
  absl::StatusOr<Response> CommitPastVersion(const Request& request, const Caller& caller,
                                             const std::string& digest, const v1::PastVersion& past,
                                             PastSnapshot::Use use, ApplyPastSnapshot apply);
  absl::Status PrepareAhead(const TableState& table, PastSnapshot& snapshot);
  absl::StatusOr<std::optional<v1::Table>> FindFirstAnswer(const TableState& table,
                                                           const std::string& commit_id,
                                                           const std::string& digest);

  absl::StatusOr<PointerUpdate> PlanSwap(const v1::SwapPointerRequest& request,
                                         const TableState& table, const Caller& caller);
  absl::Status CheckConflictRules(const v1::SwapPointerRequest& request, const TableState& table);

  absl::StatusOr<PointerUpdate> PlanUpdate(const v1::UpdateTableRequest& request,
                                           const TableState& table, const Caller& caller);
  absl::Status CheckNothingIsLost(const v1::UpdateTableRequest& request, const TableState& table);

  Context& context_;
  Indexer& indexer_;
  Publisher& publisher_;
  PointerCommitter& committer_;
};

}  // namespace firn::catalog
