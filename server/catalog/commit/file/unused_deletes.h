// Finds the live delete files that apply to no data file. No later commit can make one of them
// apply to a row: an undo brings copies of those that its files need.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/state/table_state.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// Those that will apply to none once `change` has landed, in the partitions from which it removes
// data files.
absl::StatusOr<std::vector<iceberg::DataFile>> FindUnusedDeletes(const TableState& table,
                                                                 const conflict::Change& change);

// Those of one partition, now. `definition` is the table's newest.
absl::StatusOr<std::vector<iceberg::DataFile>> FindUnusedDeletes(
    const TableState& table, const iceberg::TableDefinition& definition,
    const std::string& partition);

}  // namespace firn::catalog
