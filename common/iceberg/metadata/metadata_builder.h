// Deriving a table's next metadata from its last.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/iceberg/metadata/metadata.h"

namespace firn::iceberg {

// Whether Iceberg reserves the table property `key`, so that it cannot be set.
bool IsReservedProperty(absl::string_view key);

// Applies changes in order. After an error the builder must be discarded. An error is ABORTED if a
// commit that the writer had not seen may be the cause, and otherwise INVALID_ARGUMENT.
class MetadataBuilder {
 public:
  // `base_location` is the file that holds `base`; empty for a new table.
  MetadataBuilder(TableMetadata base, std::string base_location, int64_t now_ms);

  // The table with the changes so far. A new table may still lack a schema, spec or sort order.
  const TableMetadata& table() const { return table_; }

  absl::Status UpgradeFormat(int format_version);
  absl::Status SetLocation(absl::string_view location);
  absl::Status SetProperty(const std::string& key, const std::string& value);
  void RemoveProperty(const std::string& key);

  // AddSchema, AddSpec and AddSortOrder ignore the id of their argument. They reuse the id of an
  // equal item of the table, or else assign a new id.
  void AddSchema(const Schema& schema);
  absl::Status AddSpec(PartitionSpec spec);
  absl::Status AddSortOrder(SortOrder order);
  // SetCurrentSchema, SetDefaultSpec and SetDefaultSortOrder also accept kLastAdded as the id.
  absl::Status SetCurrentSchema(int32_t id);
  absl::Status SetDefaultSpec(int32_t id);
  absl::Status SetDefaultSortOrder(int32_t id);

  // SetSchema, SetPartitionSpec and SetSortOrder add the item and make it the current one.
  void SetSchema(const Schema& schema);
  // SetPartitionSpec also assigns the field ids. In format 1 a dropped field stays, as `void`.
  absl::Status SetPartitionSpec(PartitionSpec spec);
  absl::Status SetSortOrder(SortOrder order);

  // Removes schemas, but keeps any that is the last to have the source column of a partition field.
  absl::Status RemoveSchemas(const std::vector<int32_t>& ids);
  absl::Status RemoveSpecs(const std::vector<int32_t>& ids);

  // Validates and adds a snapshot that another writer made. Moves no ref.
  absl::Status AddSnapshot(Snapshot snapshot);
  // Adds a snapshot that Firn made, unchecked, and moves `main` to it at the snapshot's time.
  void AppendSnapshot(Snapshot snapshot);
  // Like AppendSnapshot, but moves no ref.
  void AddUnchecked(Snapshot snapshot);
  // Removes snapshots, but not the refs that point at them. Build fails if such a ref remains.
  void RemoveSnapshots(const std::vector<int64_t>& ids);

  absl::Status SetRef(const std::string& name, SnapshotRef ref);
  void RemoveRef(const std::string& name) { table_.refs.erase(name); }
  absl::Status RollBackTo(int64_t snapshot_id);
  absl::Status SetTag(const std::string& name, int64_t snapshot_id);
  absl::Status RemoveTag(const std::string& name);

  // Selects `statistics` or `partition_statistics`. SetStatistics replaces any file of the same
  // kind and snapshot.
  using StatisticsKind = std::vector<Statistics> TableMetadata::*;
  void SetStatistics(StatisticsKind kind, Statistics file);
  void RemoveStatistics(StatisticsKind kind, int64_t snapshot_id);

  void AddEncryptionKey(EncryptionKey key);
  void RemoveEncryptionKey(const std::string& id);

  // Returns the validated result, whose metadata log ends with the base file. Log entries are
  // backdated where needed, so that none is later than now and no two entries of the snapshot log
  // have the same time.
  absl::StatusOr<TableMetadata> Build() &&;

 private:
  absl::Status CheckSequenceAndRowIds(const Snapshot& snapshot) const;

  void MoveMain(int64_t snapshot_id, int64_t timestamp_ms);

  TableMetadata table_;
  std::vector<Schema> base_schemas_;
  std::string base_location_;
  int64_t now_ms_;
  std::optional<int32_t> last_added_schema_;
  std::optional<int32_t> last_added_spec_;
  std::optional<int32_t> last_added_sort_order_;
  std::vector<int64_t> added_snapshots_;
  bool set_main_ = false;
};

}  // namespace firn::iceberg
