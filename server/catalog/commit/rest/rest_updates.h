#pragma once

#include <vector>

#include "server/catalog/commit/pointer/pointer_committer.h"
#include "server/catalog/commit/rest/branch_rebase.h"
#include "server/catalog/commit/rest/rest_request.h"
#include "server/catalog/commit/rest/turns.h"
#include "server/catalog/indexer/indexer.h"

namespace firn::catalog {

// Applies a REST commit as it stands, as any Iceberg catalog would: checks its requirements,
// applies its updates to the table's metadata, and commits the result as a pointer commit. Only
// an outdated append to a branch other than `main` is rebased first. Thread-safe.
class RestUpdates {
 public:
  RestUpdates(Context& context, Indexer& indexer, Publisher& publisher, PointerCommitter& committer,
              Turns& turns)
      : context_(context),
        indexer_(indexer),
        publisher_(publisher),
        committer_(committer),
        turns_(turns) {}

  // Returns the metadata of each table. Waits while another snapshot has a turn on one of them.
  absl::StatusOr<std::vector<MetadataFile>> Apply(const RestRequest& request);

 private:
  absl::StatusOr<PointerUpdate> Plan(const RestRequest& request, const RestRequest::Table& named,
                                     const TableStates& tables, BranchRebase& rebase);
  absl::StatusOr<PointerUpdate> PlanChange(const RestRequest& request,
                                           const RestRequest::Table& named, const TableState& table,
                                           BranchRebase& rebase);
  absl::StatusOr<PointerUpdate> PlanNewTable(const RestRequest& request,
                                             const RestRequest::Table& named);

  Context& context_;
  Indexer& indexer_;
  Publisher& publisher_;
  PointerCommitter& committer_;
  Turns& turns_;
};

}  // namespace firn::catalog
