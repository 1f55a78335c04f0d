// How a table enters and leaves the store, within a step of the pipeline.
#pragma once

#include "server/catalog/pointer_move.h"

namespace firn::catalog {

// Adds a table whose first commit is `move`, and returns its version.
absl::StatusOr<int64_t> AddTable(Transaction& transaction, const v1::TableName& name,
                                 const PointerMove& move, absl::Time now);

// Removes the table, leaving a tombstone. With `purge` its locations stay claimed until upkeep has
// emptied them.
absl::Status RemoveTable(TableEdit& table, bool purge);

}  // namespace firn::catalog
