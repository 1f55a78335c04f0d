#include "common/iceberg/manifests/manifest_reader.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/iceberg/avro/reader.h"
#include "common/iceberg/encoding/malformed.h"
#include "common/iceberg/manifests/manifest_fields.h"
#include "common/iceberg/manifests/manifest_partitions.h"
#include "common/util/arithmetic.h"
#include "common/util/text.h"

namespace firn::iceberg {
namespace {

using avro::Value;
namespace id = field_id;

std::string ReadPath(Value value) {
  std::string path = value.Bytes();
  if (!IsUtf8(path) || absl::StrContains(path, '\0')) {
    throw Malformed("path ", Quoted(path), " is not text");
  }
  return path;
}

// Reads an enum whose values are 0, 1 and 2. `name` is for the error.
template <typename Enum>
Enum ReadEnum(Value value, const char* name) {
  const int32_t number = value.Int();
  if (number < 0 || number > 2) throw Malformed("unknown ", name, " ", number);
  return static_cast<Enum>(number);
}

FileFormat ReadFormat(Value value) {
  const std::string name = value.Bytes();
  for (size_t i = 0; i < kFileFormatNames.size(); ++i) {
    if (absl::EqualsIgnoreCase(name, kFileFormatNames[i])) return static_cast<FileFormat>(i);
  }
  throw Malformed("unknown file format ", Quoted(name));
}

void Read(Value value, std::optional<int64_t>& out) { out = value.Long(); }
void Read(Value value, std::optional<std::string>& out) { out = value.Bytes(); }

// Reads a map from column ids into `member` of each column's stats.
template <typename T>
void ReadStats(Value map, int32_t key_id, T ColumnStats::* member,
               std::vector<ColumnStats>& columns) {
  size_t next = 0;
  map.ForEachItem([&](Value pair) {
    std::optional<int32_t> column;
    T stat;
    pair.ForEachField([&](const avro::Field& field, Value value) {
      if (field.field_id ? field.field_id == key_id : field.name == "key") {
        column = value.Int();
      } else {
        Read(value, stat);
      }
    });
    if (!column) throw Malformed("a column's stats have no key");
    // Maps are nearly always in the order of their ids, so try the place after the last.
    const bool is_next = next < columns.size() && columns[next].field_id == *column;
    auto at = is_next ? columns.begin() + static_cast<std::ptrdiff_t>(next)
                      : std::ranges::lower_bound(columns, *column, {}, &ColumnStats::field_id);
    if (at == columns.end() || at->field_id != *column) {
      at = columns.insert(at, {.field_id = *column});
    }
    (*at).*member = std::move(stat);
    next = at - columns.begin() + 1;
  });
}

class EntryReader {
 public:
  EntryReader(const ManifestFile& manifest, const TableDefinition& table)
      : manifest_(manifest),
        table_(table),
        partitions_(table, manifest.spec_id),
        spec_(*table.FindSpec(manifest.spec_id)),
        next_row_id_(manifest.first_row_id) {}

  ManifestEntry ReadEntry(Value record) {
    ManifestEntry entry{.snapshot_id = manifest_.snapshot_id};
    DataFile& file = entry.file;
    file.spec_id = spec_.id;
    file.partition.resize(spec_.fields.size());
    file.columns.reserve(last_column_count_);
    file.sequence_number = manifest_.sequence_number;
    record.ForEachField([&](const avro::Field& field, Value value) {
      // clang-format off
      switch (id::InManifest(field)) {
        case id::kStatus: entry.status = ReadEnum<EntryStatus>(value, "status"); break;
        case id::kSnapshotId: entry.snapshot_id = value.Long(); break;
        case id::kSequenceNumber: file.sequence_number = value.Long(); break;
        case id::kFileSequenceNumber: entry.file_sequence_number = value.Long(); break;
        case id::kDataFile: ReadFile(value, file); break;
        default: value.Skip();
      }
      // clang-format on
    });
    if (file.path.empty()) throw Malformed("an entry has no file path");
    if (file.is_data() == manifest_.holds_deletes) {
      throw Malformed(Quoted(file.path), " is in the wrong kind of manifest");
    }
    Inherit(entry);
    last_column_count_ = file.columns.size();
    return entry;
  }

  bool has_fixed_partition() const {
    return std::ranges::any_of(spec_.fields, [&](const PartitionField& field) {
      return table_.PartitionType(field).id == TypeId::kFixed;
    });
  }

 private:
  void Inherit(ManifestEntry& entry) {
    if (!entry.file_sequence_number &&
        (entry.status == EntryStatus::kAdded || manifest_.sequence_number == 0)) {
      entry.file_sequence_number = manifest_.sequence_number;
    }
    if (next_row_id_ && entry.is_live() && !entry.file.first_row_id) {
      entry.file.first_row_id = next_row_id_;
      next_row_id_ = SaturatingAdd(*next_row_id_, entry.file.record_count);
    }
  }

  void ReadFile(Value record, DataFile& file) {
    record.ForEachField([&](const avro::Field& field, Value value) {
      const auto stats = [&](int32_t key_id, auto member) {
        ReadStats(value, key_id, member, file.columns);
      };
      // clang-format off
      switch (id::InManifest(field)) {
        case id::kContent: file.content = ReadEnum<Content>(value, "content"); break;
        case id::kFilePath: file.path = ReadPath(value); break;
        case id::kFileFormat: file.format = ReadFormat(value); break;
        case id::kPartition: partitions_.Read(value, file); break;
        case id::kRecordCount: file.record_count = value.Long(); break;
        case id::kFileSize: file.size_bytes = value.Long(); break;
        case id::kColumnSizes: stats(id::kColumnSizesKey, &ColumnStats::size_bytes); break;
        case id::kValueCounts: stats(id::kValueCountsKey, &ColumnStats::value_count); break;
        case id::kNullCounts: stats(id::kNullCountsKey, &ColumnStats::null_count); break;
        case id::kNanCounts: stats(id::kNanCountsKey, &ColumnStats::nan_count); break;
        case id::kLowerBounds: stats(id::kLowerBoundsKey, &ColumnStats::lower_bound); break;
        case id::kUpperBounds: stats(id::kUpperBoundsKey, &ColumnStats::upper_bound); break;
        case id::kKeyMetadata: file.key_metadata = value.Bytes(); break;
        case id::kSortOrderId: file.sort_order_id = value.Int(); break;
        case id::kFirstRowId: file.first_row_id = value.Long(); break;
        case id::kReferencedDataFile: file.referenced_data_file = ReadPath(value); break;
        case id::kContentOffset: file.content_offset = value.Long(); break;
        case id::kContentSize: file.content_size_bytes = value.Long(); break;
        case id::kSplitOffsets:
          value.ForEachItem([&](Value item) { file.split_offsets.push_back(item.Long()); });
          break;
        case id::kEqualityIds:
          value.ForEachItem([&](Value item) { file.equality_ids.push_back(item.Int()); });
          break;
        default: value.Skip();
      }
      // clang-format on
    });
  }

  const ManifestFile& manifest_;
  const TableDefinition& table_;
  // Its constructor checks that the spec exists, before `spec_` is set.
  PartitionReader partitions_;
  const PartitionSpec& spec_;
  std::optional<int64_t> next_row_id_;
  size_t last_column_count_ = 0;
};

FieldSummary ReadSummary(Value record) {
  FieldSummary summary;
  record.ForEachField([&](const avro::Field& field, Value value) {
    // clang-format off
    switch (id::InManifestList(field)) {
      case id::kContainsNull: summary.contains_null = value.Bool(); break;
      case id::kContainsNan: summary.contains_nan = value.Bool(); break;
      case id::kLowerBound: summary.lower_bound = value.Bytes(); break;
      case id::kUpperBound: summary.upper_bound = value.Bytes(); break;
      default: value.Skip();
    }
    // clang-format on
  });
  return summary;
}

ManifestFile ReadListRow(Value record) {
  ManifestFile row;
  int counts = 0;
  const auto count = [&](int64_t value) { return ++counts, value; };
  record.ForEachField([&](const avro::Field& field, Value value) {
    // clang-format off
    switch (id::InManifestList(field)) {
      case id::kManifestPath: row.path = ReadPath(value); break;
      case id::kManifestLength: row.length = value.Long(); break;
      case id::kSpecId: row.spec_id = value.Int(); break;
      case id::kManifestContent: row.holds_deletes = value.Int() != 0; break;
      case id::kManifestSequenceNumber: row.sequence_number = value.Long(); break;
      case id::kMinSequenceNumber: row.min_sequence_number = value.Long(); break;
      case id::kAddedSnapshotId: row.snapshot_id = value.Long(); break;
      case id::kAddedFiles: row.added.files = count(value.Int()); break;
      case id::kExistingFiles: row.existing.files = count(value.Int()); break;
      case id::kDeletedFiles: row.deleted.files = count(value.Int()); break;
      case id::kAddedRows: row.added.rows = count(value.Long()); break;
      case id::kExistingRows: row.existing.rows = count(value.Long()); break;
      case id::kDeletedRows: row.deleted.rows = count(value.Long()); break;
      case id::kManifestKeyMetadata: row.key_metadata = value.Bytes(); break;
      case id::kManifestFirstRowId: row.first_row_id = value.Long(); break;
      case id::kPartitions:
        value.ForEachItem([&](Value item) { row.partitions.push_back(ReadSummary(item)); });
        break;
      default: value.Skip();
    }
    // clang-format on
  });
  if (row.path.empty()) throw Malformed("a row has no manifest path");
  row.counted = counts == 6;
  return row;
}

}  // namespace

absl::StatusOr<std::vector<ManifestFile>> ReadManifestList(absl::string_view contents) {
  return Parsing([&] {
    std::vector<ManifestFile> rows;
    avro::FileReader(contents).ForEachRecord([&](Value row) { rows.push_back(ReadListRow(row)); });
    return rows;
  });
}

absl::Status ReadManifest(absl::string_view contents, const ManifestFile& manifest,
                          const TableDefinition& table,
                          absl::FunctionRef<void(ManifestEntry)> visit) {
  return Parsing([&] {
           EntryReader reader(manifest, table);
           ManifestFile found;
           avro::FileReader(contents).ForEachRecord([&](Value record) {
             ManifestEntry entry = reader.ReadEntry(record);
             found.Count(entry);
             visit(std::move(entry));
           });
           if (!manifest.counted) return true;
           // An Avro file that is truncated at the end of a block still parses, so compare the
           // counts. If the file has its full length, its writer has only miscounted.
           if (found.live_files() < manifest.live_files() &&
               std::ssize(contents) != manifest.length) {
             throw Malformed("it holds ", found.live_files(), " of its ", manifest.live_files(),
                             " files");
           }
           // Some versions of Iceberg's Java library write a length before a fixed value, which
           // shifts the fields after it, the record count among them.
           if (reader.has_fixed_partition() && found.live_rows() != manifest.live_rows()) {
             throw Malformed("its partition values of type fixed are not encoded as Avro says");
           }
           return true;
         })
      .status();
}

absl::StatusOr<ManifestFile> ManifestFileOf(std::string path, absl::string_view contents,
                                            int64_t snapshot_id) {
  return Parsing([&] {
    ManifestFile row{.path = std::move(path),
                     .length = std::ssize(contents),
                     .snapshot_id = snapshot_id,
                     .counted = false};
    const avro::FileReader reader(contents);
    const auto spec_id = reader.header().find("partition-spec-id");
    if (spec_id != reader.header().end() && !absl::SimpleAtoi(spec_id->second, &row.spec_id)) {
      throw Malformed("its partition-spec-id is not a number");
    }
    return row;
  });
}

}  // namespace firn::iceberg
