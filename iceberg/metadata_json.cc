#include "iceberg/metadata_json.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "iceberg/compression.h"
#include "iceberg/json.h"
#include "iceberg/schema_json.h"
#include "util/text.h"
#include "util/uuid.h"

namespace firn::iceberg {
namespace {

// What Java writes for "no current snapshot" before format 3.
constexpr int64_t kNoSnapshotId = -1;

// A member that format 2 requires and format 1 may leave out.
template <typename T>
T SinceFormat2(const Json& json, const char* key, int format_version, T fallback) {
  return format_version > 1 ? Required<T>(json, key) : Optional<T>(json, key).value_or(fallback);
}

void DecodeSpecs(const Json& json, TableDefinition& table) {
  if (table.format_version == 1 && Find(json, "partition-specs") == nullptr) {
    table.specs.push_back(DecodePartitionSpec(Member(json, "partition-spec")));
  }
  for (const Json& spec : Elements(json, "partition-specs")) {
    table.specs.push_back(DecodePartitionSpec(spec));
  }
  table.default_spec_id = SinceFormat2(json, "default-spec-id", table.format_version, 0);
  table.last_partition_id =
      SinceFormat2(json, "last-partition-id", table.format_version, table.last_partition_id);
  for (PartitionSpec& spec : table.specs) {
    int32_t implied_id = kFirstPartitionFieldId;
    for (PartitionField& field : spec.fields) {
      if (field.field_id == kNoFieldId) field.field_id = implied_id;
      table.last_partition_id = std::max(table.last_partition_id, field.field_id);
      ++implied_id;
    }
  }
}

TableDefinition DecodeDefinition(const Json& json) {
  TableDefinition table{.format_version = Required<int32_t>(json, "format-version")};
  const int format = table.format_version;
  if (format < 1 || format > kMaxFormatVersion) {
    throw Malformed("format version ", format, " is not supported");
  }
  if (format > 1 || Find(json, "table-uuid") != nullptr) {
    const std::optional<std::string> uuid = ParseUuid(Required<std::string>(json, "table-uuid"));
    if (!uuid) throw Malformed("'table-uuid' is not a UUID");
    table.uuid = FormatUuid(*uuid);
  }
  table.location = Required<std::string>(json, "location");
  table.last_column_id = Required<int32_t>(json, "last-column-id");
  if (format == 1 && Find(json, "schemas") == nullptr) {
    table.current_schema_id = table.schemas.emplace_back(DecodeSchema(Member(json, "schema"))).id();
  } else {
    for (const Json& schema : Elements(json, "schemas")) {
      table.schemas.push_back(DecodeSchema(schema));
    }
    table.current_schema_id = Required<int32_t>(json, "current-schema-id");
  }
  DecodeSpecs(json, table);
  for (const Json& order : Elements(json, "sort-orders")) {
    table.sort_orders.push_back(DecodeSortOrder(order));
  }
  table.default_sort_order_id = SinceFormat2(json, "default-sort-order-id", format, 0);
  // Order 0 means unsorted, whether or not it is listed.
  if (table.default_sort_order_id == 0 && table.FindSortOrder(0) == nullptr) {
    table.sort_orders.emplace_back();
  }
  table.properties = Optional<StringMap>(json, "properties").value_or(StringMap());
  return table;
}

std::shared_ptr<const Snapshot> DecodeSnapshot(const Json& json) {
  Snapshot snapshot{.id = Required<int64_t>(json, "snapshot-id"),
                    .parent_id = Optional<int64_t>(json, "parent-snapshot-id"),
                    .sequence_number = Optional<int64_t>(json, "sequence-number").value_or(0),
                    .timestamp_ms = Required<int64_t>(json, "timestamp-ms"),
                    .summary = Optional<StringMap>(json, "summary").value_or(StringMap()),
                    .schema_id = Optional<int32_t>(json, "schema-id"),
                    .first_row_id = Optional<int64_t>(json, "first-row-id"),
                    .added_rows = Optional<int64_t>(json, "added-rows"),
                    .extras = Extras(json, {"snapshot-id", "parent-snapshot-id", "sequence-number",
                                            "timestamp-ms", "summary", "schema-id", "first-row-id",
                                            "added-rows", "manifest-list", "manifests"})};
  if (Find(json, "manifest-list") != nullptr || Find(json, "manifests") == nullptr) {
    snapshot.manifest_list = Required<std::string>(json, "manifest-list");
    if (snapshot.manifest_list.empty()) throw Malformed("'manifest-list' is empty");
  } else {
    for (const Json& path : Elements(json, "manifests")) {
      snapshot.manifests.push_back(As<std::string>(path, "manifests"));
    }
  }
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

std::map<std::string, SnapshotRef> DecodeRefs(const Json& json) {
  std::map<std::string, SnapshotRef> refs;
  if (const Json* listed = Find(json, "refs")) {
    if (!listed->is_object()) throw Malformed("'refs' must be an object");
    for (const auto& [name, ref] : listed->get_ref<const Json::object_t&>()) {
      const auto type = Required<std::string>(ref, "type");
      const bool is_tag = absl::EqualsIgnoreCase(type, "tag");
      if (!is_tag && !absl::EqualsIgnoreCase(type, "branch")) {
        throw Malformed("ref ", Quoted(name), " is neither a branch nor a tag");
      }
      refs[name] = {.snapshot_id = Required<int64_t>(ref, "snapshot-id"),
                    .is_tag = is_tag,
                    .extras = Extras(ref, {"snapshot-id", "type"})};
    }
  }
  const int64_t current = Optional<int64_t>(json, "current-snapshot-id").value_or(kNoSnapshotId);
  if (current != kNoSnapshotId) refs.try_emplace(kMainBranch, SnapshotRef{.snapshot_id = current});
  if (refs.contains(kMainBranch) && refs[kMainBranch].snapshot_id != current) {
    throw Malformed("'current-snapshot-id' is not the snapshot of branch 'main'");
  }
  return refs;
}

TableMetadata DecodeMetadata(const Json& json) {
  TableMetadata table{.definition = DecodeDefinition(json)};
  const int format = table.definition.format_version;
  if (format > 1) table.last_sequence_number = Required<int64_t>(json, "last-sequence-number");
  if (format > 2) table.next_row_id = Required<int64_t>(json, "next-row-id");
  table.last_updated_ms = Required<int64_t>(json, "last-updated-ms");
  for (const Json& snapshot : Elements(json, "snapshots")) {
    table.snapshots.push_back(DecodeSnapshot(snapshot));
  }
  table.refs = DecodeRefs(json);
  for (const Json& entry : Elements(json, "snapshot-log")) {
    table.snapshot_log.push_back(
        {Required<int64_t>(entry, "timestamp-ms"), Required<int64_t>(entry, "snapshot-id")});
  }
  for (const Json& entry : Elements(json, "metadata-log")) {
    table.metadata_log.push_back(
        {Required<int64_t>(entry, "timestamp-ms"), Required<std::string>(entry, "metadata-file")});
  }
  // clang-format off
  table.extras = Extras(json, {
      "format-version", "table-uuid", "location", "last-column-id", "schema", "schemas",
      "current-schema-id", "partition-spec", "partition-specs", "default-spec-id",
      "last-partition-id", "sort-orders", "default-sort-order-id", "properties",
      "last-sequence-number", "next-row-id", "last-updated-ms", "snapshots", "refs",
      "current-snapshot-id", "snapshot-log", "metadata-log"});
  // clang-format on
  OrThrow(table.Validate());
  return table;
}

template <typename T>
Json EncodeAll(const std::vector<T>& items) {
  Json encoded = Json::array();
  for (const T& item : items) encoded.push_back(Encode(item));
  return encoded;
}

void EncodeDefinition(const TableDefinition& table, Json& json) {
  json["format-version"] = table.format_version;
  json["table-uuid"] = table.uuid;
  json["location"] = table.location;
  json["last-column-id"] = table.last_column_id;
  json["schemas"] = EncodeAll(table.schemas);
  json["current-schema-id"] = table.current_schema_id;
  json["partition-specs"] = EncodeAll(table.specs);
  json["default-spec-id"] = table.default_spec_id;
  json["last-partition-id"] = table.last_partition_id;
  json["sort-orders"] = EncodeAll(table.sort_orders);
  json["default-sort-order-id"] = table.default_sort_order_id;
  json["properties"] = table.properties;
}

Json EncodeSnapshot(const Snapshot& snapshot, int format_version) {
  Json json = ObjectWith(snapshot.extras);
  json["snapshot-id"] = snapshot.id;
  SetIfPresent(json, "parent-snapshot-id", snapshot.parent_id);
  if (format_version > 1) json["sequence-number"] = snapshot.sequence_number;
  json["timestamp-ms"] = snapshot.timestamp_ms;
  if (snapshot.manifest_list.empty()) {
    json["manifests"] = snapshot.manifests;
  } else {
    json["manifest-list"] = snapshot.manifest_list;
  }
  if (!snapshot.summary.empty()) json["summary"] = snapshot.summary;
  SetIfPresent(json, "schema-id", snapshot.schema_id);
  SetIfPresent(json, "first-row-id", snapshot.first_row_id);
  SetIfPresent(json, "added-rows", snapshot.added_rows);
  return json;
}

void EncodeRefs(const TableMetadata& table, Json& json) {
  Json& refs = json["refs"] = Json::object();
  Json& current = json["current-snapshot-id"];
  if (table.definition.format_version < 3) current = kNoSnapshotId;
  for (const auto& [name, ref] : table.refs) {
    Json& encoded = refs[name] = ObjectWith(ref.extras);
    encoded["snapshot-id"] = ref.snapshot_id;
    encoded["type"] = ref.is_tag ? "tag" : "branch";
    if (name == kMainBranch) current = ref.snapshot_id;
  }
}

}  // namespace

absl::StatusOr<TableMetadata> ParseTableMetadata(absl::string_view contents) {
  return Parsing([&] {
    return DecodeMetadata(IsGzip(contents) ? ParseJson(Gunzip(contents)) : ParseJson(contents));
  });
}

std::string ToJson(const TableMetadata& metadata) {
  const int format = metadata.definition.format_version;
  Json json = ObjectWith(metadata.extras);
  EncodeDefinition(metadata.definition, json);
  if (format == 1) {
    json["schema"] = Encode(metadata.definition.schema());
    json["partition-spec"] = Encode(metadata.definition.spec())["fields"];
  }
  if (format > 1) json["last-sequence-number"] = metadata.last_sequence_number;
  if (format > 2) json["next-row-id"] = metadata.next_row_id;
  json["last-updated-ms"] = metadata.last_updated_ms;
  EncodeRefs(metadata, json);
  Json& snapshots = json["snapshots"] = Json::array();
  for (const auto& snapshot : metadata.snapshots) {
    snapshots.push_back(EncodeSnapshot(*snapshot, format));
  }
  Json& snapshot_log = json["snapshot-log"] = Json::array();
  for (const auto& [timestamp_ms, snapshot_id] : metadata.snapshot_log) {
    snapshot_log.push_back({{"timestamp-ms", timestamp_ms}, {"snapshot-id", snapshot_id}});
  }
  Json& metadata_log = json["metadata-log"] = Json::array();
  for (const auto& [timestamp_ms, file] : metadata.metadata_log) {
    metadata_log.push_back({{"timestamp-ms", timestamp_ms}, {"metadata-file", file}});
  }
  return Dump(json);
}

absl::StatusOr<TableDefinition> ParseTableDefinition(absl::string_view json) {
  ASSIGN_OR_RETURN(TableDefinition definition,
                   Parsing([&] { return DecodeDefinition(ParseJson(json)); }));
  RETURN_IF_ERROR(definition.Validate());
  return definition;
}

std::string ToJson(const TableDefinition& definition) {
  Json json;
  EncodeDefinition(definition, json);
  return Dump(json);
}

}  // namespace firn::iceberg
