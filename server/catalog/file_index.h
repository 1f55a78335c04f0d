// The file index: which files of a table are live at each version.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/data_file.h"
#include "iceberg/partition_key.h"
#include "server/catalog/table_view.h"

namespace firn::catalog::file_index {

// The version that added the file, if it is live at `version`.
absl::StatusOr<std::optional<int64_t>> AddedAt(const TableView& table, const iceberg::FileId& id,
                                               int64_t version);

absl::StatusOr<std::optional<iceberg::DataFile>> Find(const TableView& table,
                                                      const iceberg::FileId& id, int64_t version);

// The live data files, or delete files, of one partition.
absl::StatusOr<std::vector<iceberg::DataFile>> InPartition(const TableView& table,
                                                           const std::string& partition_key,
                                                           bool data, int64_t version);

// A data file's place in the order of a scan.
struct Place {
  std::string partition_key;
  std::string path;
};

// Visits the live files of each partition that is `wanted`, its delete files first, and passes over
// the other partitions without reading them. With `from`, starts at that data file's place.
absl::Status Scan(const TableView& table, int64_t version,
                  absl::FunctionRef<bool(const iceberg::Partition&)> wanted,
                  absl::FunctionRef<absl::Status(iceberg::DataFile)> visit,
                  const Place* from = nullptr);

// These two take effect from `version`, and do nothing if they have been done already.
absl::Status Add(TableEdit& table, const records::File& file, int64_t version);
absl::Status Remove(TableEdit& table, const iceberg::FileId& id, int64_t version);

// Deletes what is known of the file up to its removal at `version`.
absl::Status Forget(TableEdit& table, const iceberg::FileId& id, int64_t version);

}  // namespace firn::catalog::file_index
