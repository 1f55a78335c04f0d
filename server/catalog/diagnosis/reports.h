#pragma once

#include "server/catalog/indexer/indexer.h"

namespace firn::catalog {

// Serves ListWriters, DiffTable, ExplainRead and DiagnoseTable. None of them publishes the table.
// Thread-safe.
class Reports {
 public:
  Reports(Context& context, Indexer& indexer) : context_(context), indexer_(indexer) {}

  absl::StatusOr<v1::ListWritersResponse> ListWriters(const v1::ListWritersRequest& request);
  absl::StatusOr<v1::DiffTableResponse> Diff(const v1::DiffTableRequest& request);
  absl::StatusOr<v1::ExplainReadResponse> ExplainRead(const v1::ExplainReadRequest& request);
  absl::StatusOr<v1::DiagnoseTableResponse> Diagnose(const v1::DiagnoseTableRequest& request);

 private:
  Context& context_;
  Indexer& indexer_;
};

}  // namespace firn::catalog
