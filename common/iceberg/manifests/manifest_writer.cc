#include "common/iceberg/manifests/manifest_writer.h"

#include <algorithm>

#include "common/iceberg/manifests/manifest_schema.h"
#include "common/iceberg/schema/schema_json.h"
#include "common/util/status.h"
#include "common/util/text.h"

namespace firn::iceberg {
namespace {

using avro::Encoder;

// Format 1 requires a block size, which no reader uses.
constexpr int64_t kBlockSize = int64_t{64} << 20;

// Picks the schema for a manifest's header: the current one, or else the newest that has the spec's
// source columns. Readers bind the header's spec to the header's schema.
const Schema& SchemaFor(const TableDefinition& table, const PartitionSpec& spec) {
  const auto fits = [&](const Schema& schema) { return spec.CheckFits(schema).ok(); };
  if (fits(table.schema())) return table.schema();
  for (size_t i = table.schemas.size(); i-- > 0;) {
    if (fits(table.schemas[i])) return table.schemas[i];
  }
  return table.schema();
}

avro::FileWriter StartFile(const TableDefinition& table, const ManifestFile& manifest) {
  const PartitionSpec& spec = *table.FindSpec(manifest.spec_id);
  const Schema& schema = SchemaFor(table, spec);
  Properties header = {{"schema", ToJson(schema)},
                       {"schema-id", absl::StrCat(schema.id())},
                       {"partition-spec", PartitionFieldsJson(spec)},
                       {"partition-spec-id", absl::StrCat(spec.id)},
                       {"format-version", absl::StrCat(table.format_version)}};
  if (table.format_version > 1) header["content"] = manifest.holds_deletes ? "deletes" : "data";
  return {ManifestSchema(table, spec), std::move(header)};
}

void EncodePartitionValue(const Type& type, const Literal& value, Encoder& out) {
  if (!out.Present(!IsNull(value))) return;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    out.Long(*integer);
  } else if (const auto* unscaled = std::get_if<absl::int128>(&value)) {
    out.Raw(DecimalBytes(*unscaled, DecimalWidth(type.precision)));
  } else if (type.id == TypeId::kString || type.id == TypeId::kBinary) {
    out.Bytes(std::get<std::string>(value));
  } else {
    out.Raw(ToBytes(type, value));
  }
}

void Encode(int64_t value, Encoder& out) { out.Long(value); }
void Encode(const std::string& value, Encoder& out) { out.Bytes(value); }

template <typename T>
void EncodeStats(const DataFile& file, std::optional<T> ColumnStats::* member, Encoder& out) {
  const size_t count = std::ranges::count_if(
      file.columns, [&](const ColumnStats& column) { return (column.*member).has_value(); });
  if (!out.Present(count > 0)) return;
  out.Array(count, [&] {
    for (const ColumnStats& column : file.columns) {
      if (const std::optional<T>& stat = column.*member) {
        out.Long(column.field_id);
        Encode(*stat, out);
      }
    }
  });
}

template <typename Integer>
void EncodeNumbers(const std::vector<Integer>& numbers, Encoder& out) {
  if (!out.Present(!numbers.empty())) return;
  out.Array(numbers.size(), [&] {
    for (const Integer number : numbers) out.Long(number);
  });
}

void EncodeListRow(int format_version, const ManifestFile& row, Encoder& out) {
  FIRN_CHECK(row.counted);
  out.Bytes(row.path);
  out.Long(row.length);
  out.Long(row.spec_id);
  if (format_version > 1) {
    out.Long(row.holds_deletes ? 1 : 0);
    out.Long(row.sequence_number);
    out.Long(row.min_sequence_number);
  }
  out.Long(row.snapshot_id);
  for (const int64_t count : {row.added.files, row.existing.files, row.deleted.files,
                              row.added.rows, row.existing.rows, row.deleted.rows}) {
    if (format_version == 1) out.Present(true);
    out.Long(count);
  }
  // An empty array of summaries would claim that the spec has no fields.
  if (out.Present(!row.partitions.empty())) {
    out.Array(row.partitions.size(), [&] {
      for (const FieldSummary& summary : row.partitions) {
        out.Bool(summary.contains_null);
        if (out.Present(summary.contains_nan.has_value())) out.Bool(summary.contains_nan == true);
        out.OptionalBytes(summary.lower_bound);
        out.OptionalBytes(summary.upper_bound);
      }
    });
  }
  out.OptionalBytes(row.key_metadata);
  if (format_version > 2) out.OptionalLong(row.first_row_id);
}

}  // namespace

absl::Status CheckWritable(const TableDefinition& table, int32_t spec_id) {
  const PartitionSpec* spec = table.FindSpec(spec_id);
  if (spec == nullptr) return Invalid("the table has no partition spec ", spec_id);
  for (const PartitionField& field : spec->fields) {
    if (!table.PartitionType(field).is_comparable()) {
      return Invalid("partition field ", Quoted(field.name), " of spec ", spec_id,
                     " has an unknown transform or source column");
    }
  }
  return absl::OkStatus();
}

void ManifestWriter::PartitionColumn::Include(const Literal& value) {
  has_null |= IsNull(value);
  has_nan |= IsNan(value);
  if (IsNull(value) || IsNan(value)) return;
  if (IsNull(lower) || Compare(value, lower) < 0) lower = value;
  if (Compare(value, upper) > 0) upper = value;
}

FieldSummary ManifestWriter::PartitionColumn::Summary() const {
  FieldSummary summary{.contains_null = has_null, .contains_nan = has_nan};
  if (!IsNull(lower)) {
    summary.lower_bound = ToBytes(type, lower);
    summary.upper_bound = ToBytes(type, upper);
  }
  return summary;
}

ManifestWriter::ManifestWriter(const TableDefinition& table, ManifestFile manifest)
    : format_version_(table.format_version),
      manifest_(std::move(manifest)),
      file_(StartFile(table, manifest_)) {
  manifest_.min_sequence_number = manifest_.sequence_number;
  for (const PartitionField& field : table.FindSpec(manifest_.spec_id)->fields) {
    partition_.push_back({.type = table.PartitionType(field)});
  }
}

ManifestWriter ManifestWriter::CloneFor(ManifestFile manifest) const {
  FIRN_CHECK(entries() == 0 && manifest.spec_id == manifest_.spec_id &&
             manifest.holds_deletes == manifest_.holds_deletes);
  ManifestWriter writer = *this;
  writer.manifest_ = std::move(manifest);
  writer.manifest_.min_sequence_number = writer.manifest_.sequence_number;
  return writer;
}

void ManifestWriter::Add(const ManifestEntry& entry) {
  const DataFile& file = entry.file;
  FIRN_CHECK(file.spec_id == manifest_.spec_id && file.partition.size() == partition_.size());
  manifest_.Count(entry);
  if (entry.is_live()) {
    manifest_.min_sequence_number = std::min(manifest_.min_sequence_number, file.sequence_number);
  }
  Encoder& out = file_.NextRecord();
  out.Long(static_cast<int64_t>(entry.status));
  if (format_version_ > 1) out.Present(true);
  out.Long(entry.snapshot_id);
  if (format_version_ > 1) {
    const bool inherits =
        entry.status == EntryStatus::kAdded && file.sequence_number == manifest_.sequence_number;
    if (out.Present(!inherits)) out.Long(file.sequence_number);
    out.OptionalLong(inherits ? std::nullopt : entry.file_sequence_number);
  }
  EncodeFile(file, out);
}

void ManifestWriter::EncodeFile(const DataFile& file, Encoder& out) {
  if (format_version_ > 1) out.Long(static_cast<int64_t>(file.content));
  out.Bytes(file.path);
  out.Bytes(kFileFormatNames[static_cast<size_t>(file.format)]);
  for (size_t i = 0; i < partition_.size(); ++i) {
    partition_[i].Include(file.partition[i]);
    EncodePartitionValue(partition_[i].type, file.partition[i], out);
  }
  out.Long(file.record_count);
  out.Long(file.size_bytes);
  if (format_version_ == 1) out.Long(kBlockSize);
  EncodeStats(file, &ColumnStats::size_bytes, out);
  EncodeStats(file, &ColumnStats::value_count, out);
  EncodeStats(file, &ColumnStats::null_count, out);
  EncodeStats(file, &ColumnStats::nan_count, out);
  EncodeStats(file, &ColumnStats::lower_bound, out);
  EncodeStats(file, &ColumnStats::upper_bound, out);
  out.OptionalBytes(file.key_metadata);
  EncodeNumbers(file.split_offsets, out);
  if (format_version_ > 1) EncodeNumbers(file.equality_ids, out);
  out.OptionalLong(file.sort_order_id);
  if (format_version_ > 2) out.OptionalLong(file.first_row_id);
  if (format_version_ > 1 && out.Present(!file.referenced_data_file.empty())) {
    out.Bytes(file.referenced_data_file);
  }
  if (format_version_ > 2) {
    out.OptionalLong(file.content_offset);
    out.OptionalLong(file.content_size_bytes);
  }
}

ManifestWriter::Result ManifestWriter::Finish() {
  std::string contents = file_.Finish();
  manifest_.length = std::ssize(contents);
  // If a UUID field has more than one value, write no partition summaries. Readers disagree on the
  // order of UUIDs, so any range would hide rows from some of them; and a summary without bounds
  // would claim that all values are NULL.
  const auto spans_uuids = [](const PartitionColumn& column) {
    return column.type.id == TypeId::kUuid && column.lower != column.upper;
  };
  if (std::ranges::none_of(partition_, spans_uuids)) {
    for (const PartitionColumn& column : partition_) {
      manifest_.partitions.push_back(column.Summary());
    }
  }
  return {std::move(manifest_), std::move(contents)};
}

std::string WriteManifestList(int format_version, const Snapshot& snapshot,
                              const std::vector<ManifestFile>& manifests) {
  Properties header = {
      {"snapshot-id", absl::StrCat(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? absl::StrCat(*snapshot.parent_id) : "null"},
      {"format-version", absl::StrCat(format_version)}};
  if (format_version > 1) header["sequence-number"] = absl::StrCat(snapshot.sequence_number);
  if (snapshot.first_row_id) header["first-row-id"] = absl::StrCat(*snapshot.first_row_id);
  avro::FileWriter file(ManifestListSchema(format_version), std::move(header));
  for (const ManifestFile& row : manifests) EncodeListRow(format_version, row, file.NextRecord());
  return file.Finish();
}

}  // namespace firn::iceberg
