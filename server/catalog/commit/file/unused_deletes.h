#pragma once

#include <vector>

#include "server/catalog/state/table_state.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// The live delete files that will be older than every data file of their partition once `change`
// has landed, in the partitions from which it removes data files. No later file commit can make one
// of them apply again.
absl::StatusOr<std::vector<iceberg::DataFile>> FindUnusedDeletes(const TableState& table,
                                                                 const conflict::Change& change);

}  // namespace firn::catalog
