#pragma once

#include "server/catalog/context/store_context.h"

namespace firn::catalog {

// One page of the answer to ExplainRead. It lists the commits that the file index covers.
absl::StatusOr<v1::ExplainReadResponse> ListCommitsSinceRead(StoreContext& context,
                                                             const TableState& table,
                                                             const v1::ExplainReadRequest& request);

}  // namespace firn::catalog
