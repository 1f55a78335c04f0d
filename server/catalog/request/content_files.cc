#include "server/catalog/request/content_files.h"

#include <algorithm>
#include <cmath>

#include "common/iceberg/manifests/manifest_writer.h"
#include "common/util/status.h"
#include "common/util/text.h"
#include "common/wire/value.h"
#include "server/base/limits.h"
#include "server/catalog/request/field_checks.h"

namespace firn::catalog {
namespace {

using iceberg::Content;
using iceberg::DataFile;
using iceberg::Literal;
using iceberg::Schema;
using iceberg::TableDefinition;
using iceberg::Type;
using iceberg::TypeId;

// Converts an enum of the gRPC API to the manifest's. The API's values are one higher, and its zero
// (unspecified) means the manifest's first value.
template <typename Enum>
Enum FromContract(int value) {
  return static_cast<Enum>(std::max(value - 1, 0));
}

// Null if the table has never had the column.
const Type* ColumnType(int32_t id, const TableDefinition& table, const Schema& schema) {
  static const Type kPath{.id = TypeId::kString};
  static const Type kNumber{.id = TypeId::kLong};
  if (id == iceberg::kDeletedPathFieldId) return &kPath;
  if (id == iceberg::kDeletedPositionFieldId || id == iceberg::kRowIdFieldId ||
      id == iceberg::kLastUpdatedFieldId) {
    return &kNumber;
  }
  const iceberg::Column* column = schema.Find(id);
  if (column == nullptr) column = table.FindColumn(id);
  return column != nullptr ? &column->type() : nullptr;
}

// Reads a partition value or a bound. The gRPC API has only doubles, so a value of a float column
// is rounded to the nearest float.
absl::StatusOr<Literal> ReadStored(const Type& type, const v1::Value& value) {
  ASSIGN_OR_RETURN(Literal literal, wire::FromValue(type, value));
  if (const auto* real = std::get_if<double>(&literal);
      real != nullptr && type.id == TypeId::kFloat) {
    const auto nearest = static_cast<float>(*real);
    if (std::isinf(nearest) == std::isinf(*real)) literal = double{nearest};
  }
  return literal;
}

// Returns NULL for a bound that cannot be used, such as NaN.
absl::StatusOr<Literal> UsableBound(const Type& type, Literal bound) {
  if (iceberg::IsNan(bound)) return iceberg::Null();
  if (const auto* bytes = std::get_if<std::string>(&bound)) {
    // Bounds may be truncated, but readers fail on one that is cut inside a character.
    if (type.id == TypeId::kString && !IsUtf8(*bytes)) return iceberg::Null();
    if (bytes->size() > limits::kMaxValueBytes) return iceberg::Null();
    if (type.id == TypeId::kFixed && std::ssize(*bytes) < type.length) return bound;
  }
  RETURN_IF_ERROR(CheckFits(type, bound));
  return bound;
}

absl::StatusOr<Literal> ReadBound(const Type& type, const v1::Value& value) {
  ASSIGN_OR_RETURN(Literal bound, ReadStored(type, value));
  return UsableBound(type, std::move(bound));
}

absl::Status CheckBoundsAscend(const Type& type, const Literal& lower, const Literal& upper) {
  if (iceberg::IsNull(upper) || type.id == TypeId::kUuid ||
      iceberg::CompareAsSql(lower, upper) <= 0) {
    return absl::OkStatus();
  }
  return Invalid("lower_bound is above upper_bound");
}

absl::Status CheckCounts(const iceberg::ColumnStats& stats) {
  const int64_t nulls = stats.null_count.value_or(0);
  const int64_t nans = stats.nan_count.value_or(0);
  if (std::min({stats.value_count.value_or(0), nulls, nans, stats.size_bytes.value_or(0)}) < 0) {
    return Invalid("value_count, null_count, nan_count and size_bytes cannot be negative");
  }
  if (stats.value_count && nulls > *stats.value_count - nans) {
    return Invalid("null_count and nan_count add up to more than value_count");
  }
  return absl::OkStatus();
}

absl::Status CheckStats(const iceberg::ColumnStats& stats, const Type& type) {
  RETURN_IF_ERROR(CheckCounts(stats));
  if (!type.is_comparable()) return absl::OkStatus();
  const auto decode = [&](const std::optional<std::string>& bytes) -> absl::StatusOr<Literal> {
    if (!bytes) return iceberg::Null();
    ASSIGN_OR_RETURN(Literal bound, FromBytes(type, *bytes));
    return UsableBound(type, std::move(bound));
  };
  ASSIGN_OR_RETURN(const Literal lower, Within(decode(stats.lower_bound), "lower_bound"));
  ASSIGN_OR_RETURN(const Literal upper, Within(decode(stats.upper_bound), "upper_bound"));
  return CheckBoundsAscend(type, lower, upper);
}

absl::Status ReadBounds(const v1::ColumnStats& in, const Type& type, iceberg::ColumnStats& out) {
  if (!type.is_comparable() && !type.is_nested()) {  // Variant and geometry bounds stay opaque.
    if (in.lower_bound().has_bytes_value()) out.lower_bound = in.lower_bound().bytes_value();
    if (in.upper_bound().has_bytes_value()) out.upper_bound = in.upper_bound().bytes_value();
    return absl::OkStatus();
  }
  Literal lower;
  Literal upper;
  if (in.has_lower_bound()) {
    ASSIGN_OR_RETURN(lower, Within(ReadBound(type, in.lower_bound()), "lower_bound"));
  }
  if (in.has_upper_bound()) {
    ASSIGN_OR_RETURN(upper, Within(ReadBound(type, in.upper_bound()), "upper_bound"));
  }
  if (!iceberg::IsNull(lower)) out.lower_bound = ToBytes(type, lower);
  if (!iceberg::IsNull(upper)) out.upper_bound = ToBytes(type, upper);
  return CheckBoundsAscend(type, lower, upper);
}

absl::StatusOr<iceberg::ColumnStats> ReadStats(const v1::ColumnStats& in, const Type* type) {
  if (type == nullptr) return Invalid("field_id: the table has no column ", in.field_id());
  iceberg::ColumnStats out{.field_id = in.field_id()};
  if (in.has_size_bytes()) out.size_bytes = in.size_bytes();
  if (in.has_value_count()) out.value_count = in.value_count();
  if (in.has_null_count()) out.null_count = in.null_count();
  if (in.has_nan_count()) out.nan_count = in.nan_count();
  RETURN_IF_ERROR(CheckCounts(out));
  RETURN_IF_ERROR(ReadBounds(in, *type, out));
  return out;
}

absl::StatusOr<std::vector<iceberg::ColumnStats>> ReadColumns(
    const google::protobuf::RepeatedPtrField<v1::ColumnStats>& in, const TableDefinition& table,
    const Schema& schema) {
  std::vector<iceberg::ColumnStats> out;
  out.reserve(in.size());
  for (int i = 0; i < in.size(); ++i) {
    auto stats = ReadStats(in[i], ColumnType(in[i].field_id(), table, schema));
    if (!stats.ok()) return Invalid("columns[", i, "].", stats.status().message());
    out.push_back(*std::move(stats));
  }
  std::ranges::sort(out, {}, &iceberg::ColumnStats::field_id);
  const auto twice = std::ranges::adjacent_find(out, {}, &iceberg::ColumnStats::field_id);
  if (twice != out.end()) return Invalid("columns has field_id ", twice->field_id, " twice");
  return out;
}

absl::Status ReadRowBounds(const v1::ContentFile& in, const TableDefinition& table,
                           const Schema& schema, DataFile& out) {
  if (in.row_bounds_size() > limits::kMaxRowBounds) {
    return Invalid("row_bounds has over ", limits::kMaxRowBounds, " items");
  }
  for (int i = 0; i < in.row_bounds_size(); ++i) {
    if (out.content == Content::kEqualityDeletes) {
      return Invalid("row_bounds is not for equality deletes, whose `columns` bound their keys");
    }
    auto bounds = ReadColumns(in.row_bounds(i).columns(), table, schema);
    if (!bounds.ok()) return Invalid("row_bounds[", i, "].", bounds.status().message());
    out.row_bounds.push_back(*std::move(bounds));
  }
  return absl::OkStatus();
}

absl::Status CheckPartitionValue(const Literal& value, const iceberg::PartitionField& field,
                                 const Type& type) {
  RETURN_IF_ERROR(CheckFits(type, value));
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    RETURN_IF_ERROR(CheckLength(*bytes, limits::kMaxValueBytes, "the value"));
  }
  if (field.transform.CanProduce(type, value)) return absl::OkStatus();
  return Invalid("it is not a result of ", field.transform.name());
}

// Returns the spec `spec_id`. Fails unless it is writable and has exactly `values` fields.
absl::StatusOr<const iceberg::PartitionSpec*> FindSpec(const TableDefinition& table,
                                                       int32_t spec_id, size_t values) {
  RETURN_IF_ERROR(Within(iceberg::CheckWritable(table, spec_id), "spec_id"));
  const iceberg::PartitionSpec* spec = table.FindSpec(spec_id);
  if (values == spec->fields.size()) return spec;
  return Invalid("partition has ", values, " values, but spec ", spec_id, " has ",
                 spec->fields.size(), " fields");
}

absl::Status ReadPartition(const v1::ContentFile& in, const TableDefinition& table, DataFile& out) {
  ASSIGN_OR_RETURN(const auto* spec, FindSpec(table, out.spec_id, in.partition_size()));
  for (int i = 0; i < in.partition_size(); ++i) {
    const Type type = table.PartitionType(spec->fields[i]);
    ASSIGN_OR_RETURN(Literal value,
                     Within(ReadStored(type, in.partition(i)), "partition[", i, "]"));
    RETURN_IF_ERROR(
        Within(CheckPartitionValue(value, spec->fields[i], type), "partition[", i, "]"));
    out.partition.push_back(std::move(value));
  }
  return absl::OkStatus();
}

absl::Status CheckKind(const DataFile& file, int format_version) {
  const bool positional = file.content == Content::kPositionDeletes;
  const bool vector = file.format == iceberg::FileFormat::kPuffin;
  if (!file.is_data() && format_version == 1) {
    return Invalid("content: format 1 has no delete files");
  }
  if (vector && !positional) return Invalid("format: only a deletion vector is in Puffin");
  if (positional && vector != (format_version >= 3)) {
    return Invalid(
        "format: position deletes are Puffin deletion vectors in format 3, and only there");
  }
  if (file.content_offset.has_value() != vector || file.content_size_bytes.has_value() != vector ||
      file.content_offset.value_or(0) < 0 || file.content_size_bytes.value_or(0) < 0) {
    return Invalid("content_offset and content_size_bytes locate a deletion vector, and only that");
  }
  if (vector || !file.referenced_data_file.empty()) {
    if (!positional) return Invalid("referenced_data_file is only for position deletes");
    RETURN_IF_ERROR(CheckPath(file.referenced_data_file, "referenced_data_file"));
  }
  if (file.equality_ids.empty() == (file.content == Content::kEqualityDeletes)) {
    return Invalid("equality_field_ids is required for equality deletes, and only for those");
  }
  return absl::OkStatus();
}

// Checks all but the partition and the column stats.
absl::Status CheckPlainFields(const DataFile& file, int format_version, const Schema& schema) {
  RETURN_IF_ERROR(CheckPath(file.path, "path"));
  if (file.record_count < 0) return Invalid("record_count is negative");
  if (file.size_bytes < 0) return Invalid("size_bytes is negative");
  if (!std::ranges::is_sorted(file.split_offsets)) return Invalid("split_offsets must ascend");
  RETURN_IF_ERROR(CheckKind(file, format_version));
  for (const int32_t id : file.equality_ids) {
    const iceberg::Column* key = schema.Find(id);
    if (key == nullptr || key->repeated || !key->type().is_comparable()) {
      return Invalid("equality_field_ids: ", id, " is not a primitive column of the schema");
    }
  }
  return absl::OkStatus();
}

v1::ColumnStats ToColumnStats(const iceberg::ColumnStats& stats, const Type& type) {
  const auto bound = [&](const std::string& bytes) {
    const absl::StatusOr<Literal> value = FromBytes(type, bytes);
    return value.ok() ? wire::ToValue(type, *value) : wire::ToValue(Type(), bytes);
  };
  v1::ColumnStats column;
  column.set_field_id(stats.field_id);
  if (stats.size_bytes) column.set_size_bytes(*stats.size_bytes);
  if (stats.value_count) column.set_value_count(*stats.value_count);
  if (stats.null_count) column.set_null_count(*stats.null_count);
  if (stats.nan_count) column.set_nan_count(*stats.nan_count);
  if (stats.lower_bound) *column.mutable_lower_bound() = bound(*stats.lower_bound);
  if (stats.upper_bound) *column.mutable_upper_bound() = bound(*stats.upper_bound);
  return column;
}

}  // namespace

absl::StatusOr<DataFile> ReadContentFile(const v1::ContentFile& in, const TableDefinition& table,
                                         const Schema& schema,
                                         std::optional<int32_t> default_spec_id) {
  const std::optional<int32_t> spec_id = in.has_spec_id() ? in.spec_id() : default_spec_id;
  if (!spec_id) {
    return Invalid("spec_id is required without base.version, as the table has had several specs");
  }
  DataFile file{.path = in.path(),
                .content = FromContract<Content>(in.content()),
                .format = FromContract<iceberg::FileFormat>(in.format()),
                .spec_id = *spec_id,
                .record_count = in.record_count(),
                .size_bytes = in.size_bytes(),
                .equality_ids = {in.equality_field_ids().begin(), in.equality_field_ids().end()},
                .referenced_data_file = in.referenced_data_file(),
                .split_offsets = {in.split_offsets().begin(), in.split_offsets().end()}};
  if (in.has_content_offset()) file.content_offset = in.content_offset();
  if (in.has_content_size_bytes()) file.content_size_bytes = in.content_size_bytes();
  if (in.has_sort_order_id()) file.sort_order_id = in.sort_order_id();
  RETURN_IF_ERROR(CheckPlainFields(file, table.format_version, schema));
  RETURN_IF_ERROR(ReadPartition(in, table, file));
  ASSIGN_OR_RETURN(file.columns, ReadColumns(in.columns(), table, schema));
  RETURN_IF_ERROR(ReadRowBounds(in, table, schema, file));
  return file;
}

absl::Status CheckDataFile(const DataFile& file, const TableDefinition& table,
                           const Schema& schema) {
  RETURN_IF_ERROR(CheckPlainFields(file, table.format_version, schema));
  ASSIGN_OR_RETURN(const auto* spec, FindSpec(table, file.spec_id, file.partition.size()));
  for (size_t i = 0; i < file.partition.size(); ++i) {
    const iceberg::PartitionField& field = spec->fields[i];
    RETURN_IF_ERROR(
        Within(CheckPartitionValue(file.partition[i], field, table.PartitionType(field)),
               "partition[", i, "]"));
  }
  for (size_t i = 0; i < file.columns.size(); ++i) {
    const Type* type = ColumnType(file.columns[i].field_id, table, schema);
    const absl::Status checked =
        type != nullptr ? CheckStats(file.columns[i], *type) : absl::OkStatus();
    if (!checked.ok()) return Invalid("columns[", i, "].", checked.message());
  }
  return absl::OkStatus();
}

v1::ContentFile ToContentFile(const DataFile& file, const TableDefinition& table) {
  v1::ContentFile out;
  out.set_path(file.path);
  out.set_content(static_cast<v1::FileContent>(static_cast<int>(file.content) + 1));
  out.set_format(static_cast<v1::FileFormat>(static_cast<int>(file.format) + 1));
  out.set_spec_id(file.spec_id);
  out.set_record_count(file.record_count);
  out.set_size_bytes(file.size_bytes);
  const iceberg::PartitionSpec* spec = table.FindSpec(file.spec_id);
  for (size_t i = 0; i < file.partition.size(); ++i) {
    const bool known = spec != nullptr && i < spec->fields.size();
    *out.add_partition() =
        wire::ToValue(known ? table.PartitionType(spec->fields[i]) : Type(), file.partition[i]);
  }
  for (const iceberg::ColumnStats& stats : file.columns) {
    const Type* type = ColumnType(stats.field_id, table, table.schema());
    if (type != nullptr) *out.add_columns() = ToColumnStats(stats, *type);
  }
  out.mutable_equality_field_ids()->Assign(file.equality_ids.begin(), file.equality_ids.end());
  out.mutable_split_offsets()->Assign(file.split_offsets.begin(), file.split_offsets.end());
  out.set_referenced_data_file(std::string(file.target()));
  if (file.content_offset) out.set_content_offset(*file.content_offset);
  if (file.content_size_bytes) out.set_content_size_bytes(*file.content_size_bytes);
  if (file.sort_order_id) out.set_sort_order_id(*file.sort_order_id);
  if (file.first_row_id) {
    out.set_first_row_id(*file.first_row_id);
    out.set_sequence_number(file.sequence_number);
  }
  return out;
}

}  // namespace firn::catalog
