// A data or delete file, as manifests describe it.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/iceberg/values/literal.h"

namespace firn::iceberg {

// The field ids of the columns `file_path` and `pos` of a position delete file.
inline constexpr int32_t kDeletedPathFieldId = 2'147'483'546;
inline constexpr int32_t kDeletedPositionFieldId = 2'147'483'545;
// The field ids of `_row_id` and `_last_updated_sequence_number`, which format 3 data files may
// have.
inline constexpr int32_t kRowIdFieldId = 2'147'483'540;
inline constexpr int32_t kLastUpdatedFieldId = 2'147'483'539;

// What a file holds. The values are those of a manifest's `content` field.
enum class Content : uint8_t { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };
enum class FileFormat : uint8_t { kParquet = 0, kOrc = 1, kAvro = 2, kPuffin = 3 };

// A file's statistics for one column. An unset member is unknown.
struct ColumnStats {
  int32_t field_id = 0;
  std::optional<int64_t> size_bytes;
  std::optional<int64_t> value_count;  // Includes NULLs and NaNs.
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
  std::optional<std::string> lower_bound;  // Both bounds are in the binary single-value form.
  std::optional<std::string> upper_bound;

  bool operator==(const ColumnStats&) const = default;
};

// Searches `columns`, which is sorted by field id. Null if the column is not there.
const ColumnStats* FindStats(const std::vector<ColumnStats>& columns, int32_t field_id);

// Identifies a file within a table. Several deletion vectors can share one Puffin file, so their id
// includes their offset in it.
struct FileId {
  static constexpr int64_t kWholeFile = -1;

  std::string path;
  int64_t offset = kWholeFile;

  auto operator<=>(const FileId&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const FileId& id) {
    return H::combine(std::move(state), id.path, id.offset);
  }
};

struct DataFile {
  std::string path;
  Content content = Content::kData;
  FileFormat format = FileFormat::kParquet;
  int32_t spec_id = 0;
  std::vector<Literal> partition;
  int64_t record_count = 0;
  int64_t size_bytes = 0;
  std::vector<ColumnStats> columns;  // Sorted by ascending field id.
  std::vector<int32_t> equality_ids;
  std::string referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size_bytes;
  std::vector<int64_t> split_offsets;
  std::optional<int32_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> key_metadata;
  // The data sequence number, which decides the delete files that apply to the file's rows.
  int64_t sequence_number = 0;
  // Firn's own, and in no manifest; see v1::ContentFile. Each is sorted as `columns` is.
  std::vector<std::vector<ColumnStats>> row_bounds;

  FileId id() const { return {path, content_offset.value_or(FileId::kWholeFile)}; }
  bool is_data() const { return content == Content::kData; }
  bool is_deletion_vector() const { return !is_data() && format == FileFormat::kPuffin; }

  // Returns null if the file has no stats for the column.
  const ColumnStats* FindStats(int32_t field_id) const {
    return iceberg::FindStats(columns, field_id);
  }

  // The path of the one data file that a position delete file or deletion vector refers to. Empty
  // if that is not known to be a single file, and for other kinds of file.
  absl::string_view target() const;

  bool operator==(const DataFile&) const = default;
};

}  // namespace firn::iceberg
