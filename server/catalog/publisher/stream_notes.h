// The table property `firn.streams` has the last batch of each stream, so that a table that is
// registered again or recovered takes no batch twice. Unlike a snapshot's summary, a property
// outlasts any engine's expiry. Its value is JSON, with the newest stream first:
//   {"table-uuid": "...", "batches": [["APP_ID", 17], ...]}
// The UUID keeps it from applying to a table that was created with a copy of the properties.
#pragma once

#include "common/iceberg/metadata/metadata_builder.h"
#include "server/catalog/publisher/windows.h"
#include "server/catalog/state/table_state.h"

namespace firn::catalog {

// Notes the stream batches of `commits` in the metadata, and those of all earlier commits of
// `table` if it lacks the property. If that would grow too large, the streams idle longest are left
// out.
absl::Status NoteStreams(const TableState& table, Window commits,
                         iceberg::MetadataBuilder& builder);

// Raises each stream's last batch in the store to the one that `metadata` notes. Call it in a step
// that has moved the pointer to metadata whose commits the store does not have.
absl::Status RecallStreams(TableEdit& table, const iceberg::TableMetadata& metadata);

}  // namespace firn::catalog
