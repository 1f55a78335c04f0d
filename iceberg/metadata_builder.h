// Creating a table, and deriving its next metadata from its last.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "iceberg/metadata.h"

namespace firn::iceberg {

struct NewTable {
  std::string uuid;
  std::string location;
  Schema schema;
  PartitionSpec spec;
  SortOrder sort_order;
  Properties properties;  // `format-version` picks the format.
};

// The first metadata of a table. Numbers columns from 1, as every Iceberg catalog does.
absl::StatusOr<TableMetadata> CreateTableMetadata(const NewTable& table, int64_t now_ms);

// Whether Iceberg keeps the property for itself, so that it cannot be set.
bool IsReservedProperty(absl::string_view key);

// Applies changes in order. After an error the builder must be discarded.
class MetadataBuilder {
 public:
  // `base_location` is the file that holds `base`; empty for a new table.
  MetadataBuilder(TableMetadata base, std::string base_location, int64_t now_ms);

  // The table with the changes so far.
  const TableMetadata& table() const { return table_; }

  absl::Status UpgradeFormat(int format_version);

  // These three ignore the id that they are given, and reuse that of an equal one.
  void SetSchema(const Schema& schema);
  // Also chooses the fields' ids. In format 1 a field that goes stays behind as `void`.
  absl::Status SetPartitionSpec(PartitionSpec spec);
  absl::Status SetSortOrder(SortOrder order);

  absl::Status SetProperty(const std::string& key, const std::string& value);
  void RemoveProperty(const std::string& key);

  // Adds `snapshot` and moves `main` to it.
  void AppendSnapshot(Snapshot snapshot);
  absl::Status RollBackTo(int64_t snapshot_id);
  absl::Status SetTag(const std::string& name, int64_t snapshot_id);
  absl::Status RemoveTag(const std::string& name);

  // The validated result, whose metadata log ends with the base.
  absl::StatusOr<TableMetadata> Build() &&;

 private:
  void MoveMain(int64_t snapshot_id, int64_t timestamp_ms);

  TableMetadata table_;
  std::string base_location_;
  int64_t now_ms_;
};

}  // namespace firn::iceberg
