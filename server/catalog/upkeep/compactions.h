#pragma once

#include "server/catalog/indexer/indexer.h"
#include "server/catalog/request/access_filter.h"

namespace firn::catalog {

// Hands out the work of compaction, which clients do. Thread-safe.
class Compactions {
 public:
  Compactions(StoreContext& context, Indexer& indexer) : context_(context), indexer_(indexer) {}

  absl::StatusOr<v1::ListTablesToCompactResponse> ListTables(
      const v1::ListTablesToCompactRequest& request, const AccessFilter& access) const;
  absl::StatusOr<v1::PlanCompactionResponse> Plan(const v1::PlanCompactionRequest& request);
  absl::StatusOr<v1::UpdateCompactionClaimResponse> UpdateClaim(
      const v1::UpdateCompactionClaimRequest& request);

 private:
  absl::StatusOr<bool> IsEnabled(const TableState& table) const;
  // Returns false if another worker has the partition, or has changed it since the state `planned`.
  absl::StatusOr<bool> Claim(const TableState& planned, const v1::PlanCompactionResponse& plan,
                             const std::string& worker);

  StoreContext& context_;
  Indexer& indexer_;
};

// Deletes the claims of the table that no longer say anything.
absl::Status TrimCompactionClaims(StoreContext& context, const std::string& uuid);

}  // namespace firn::catalog
