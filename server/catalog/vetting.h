#pragma once

#include "server/catalog/indexer.h"
#include "server/catalog/pointer_move.h"

namespace firn::catalog {

// What metadata of a writer's own design would do to `table`, whose metadata must be current.
// INVALID_ARGUMENT if it would damage the table, or ABORTED if only a race may have made it so.
absl::StatusOr<Effect> Vet(Context& context, Indexer& indexer, const TableView& table,
                           const iceberg::TableMetadata& after,
                           const std::vector<int64_t>& new_snapshots);

// For a writer that names the file, and so cannot be in a race unawares: never ABORTED.
absl::StatusOr<Effect> VetFile(Context& context, Indexer& indexer, const TableView& table,
                               const MetadataFile& file);

}  // namespace firn::catalog
