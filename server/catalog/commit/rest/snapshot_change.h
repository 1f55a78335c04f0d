// Reads from an engine's manifests which files its snapshot adds and removes.
#pragma once

#include <vector>

#include "common/iceberg/metadata/metadata.h"
#include "common/iceberg/values/data_file.h"
#include "server/catalog/state/table_state.h"
#include "server/warehouse/warehouse.h"

namespace firn::catalog {

struct SnapshotChange {
  std::vector<iceberg::DataFile> added;
  std::vector<iceberg::DataFile> removed;
};

// What `snapshot` does to the files of `parent`, which is null for a table's first snapshot. Leaves
// out the removal of delete files that are older than all data, as every Java writer drops those.
// DATA_LOSS if a manifest cannot be read; INVALID_ARGUMENT if a file is listed twice.
absl::StatusOr<SnapshotChange> ReadSnapshotChange(const warehouse::Warehouse& warehouse,
                                                  const iceberg::TableDefinition& table,
                                                  const iceberg::Snapshot* parent,
                                                  const iceberg::Snapshot& snapshot);

// Like ReadSnapshotChange, for when the parent has been expired: the snapshot's own ADDED and
// DELETED entries say what it does to the files of version `base`. Unless it is an append, the
// count of its files must bear that out, or else the result is INVALID_ARGUMENT.
absl::StatusOr<SnapshotChange> ReadStatedChange(const warehouse::Warehouse& warehouse,
                                                const iceberg::TableDefinition& definition,
                                                const iceberg::Snapshot& snapshot,
                                                const TableState& table, int64_t base);

}  // namespace firn::catalog
