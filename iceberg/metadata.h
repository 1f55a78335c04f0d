// The contents of a table metadata file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "iceberg/definition.h"

namespace firn::iceberg {

inline constexpr char kMainBranch[] = "main";

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string manifest_list;
  std::vector<std::string> manifests;  // Format 1 may list them here instead.
  Properties summary;
  std::optional<int32_t> schema_id;
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
  std::string extras;

  // `append`, `replace`, `overwrite` or `delete`; empty if format 1 left it out.
  absl::string_view operation() const;
};

struct SnapshotRef {
  int64_t snapshot_id = 0;
  bool is_tag = false;
  std::string extras;  // Its retention settings among them.
};

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  int64_t snapshot_id = 0;
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string file;
};

struct TableMetadata {
  TableDefinition definition;
  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  int64_t next_row_id = 0;
  std::vector<std::shared_ptr<const Snapshot>> snapshots;  // Shared among versions.
  std::map<std::string, SnapshotRef> refs;
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  std::string extras;

  // Null if there is none.
  const Snapshot* FindSnapshot(int64_t id) const;
  const Snapshot* current_snapshot() const;

  // The snapshots that `main` gained since it was at `ancestor` (unset: had none), newest first.
  // Nothing if `main` does not descend from it, or expiry has hidden whether it does.
  std::optional<std::vector<const Snapshot*>> SnapshotsSince(std::optional<int64_t> ancestor) const;

  // Fails on whatever would keep an engine from loading the table.
  absl::Status Validate() const;
};

}  // namespace firn::iceberg
