#pragma once

#include "server/catalog/metadata/metadata_files.h"
#include "tests/sim/rows/lake.h"

namespace firn::model {

struct Published {
  std::multiset<Row> rows;
  std::map<std::string, int64_t> first_row_ids;  // By data file.
  std::set<std::string> added;                   // The files that the snapshot lists as ADDED.
};

// Reads a snapshot from its manifests as the Iceberg spec says to, sharing no logic with PlanScan.
// Throws if the table breaks the spec.
Published ReadPublished(const warehouse::Warehouse& warehouse, const iceberg::TableMetadata& table,
                        const iceberg::Snapshot* snapshot, const Lake& lake);

}  // namespace firn::model
