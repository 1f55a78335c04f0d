#include "iceberg/metadata_builder.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "absl/strings/numbers.h"
#include "util/status.h"
#include "util/text.h"

namespace firn::iceberg {
namespace {

constexpr int64_t kDefaultMetadataLogLength = 100;

template <typename T, typename Id>
int32_t NextId(const std::vector<T>& items, Id id_of, int32_t first) {
  for (const T& item : items) first = std::max(first, std::invoke(id_of, item) + 1);
  return first;
}

// The id of the spec or sort order in `items` that equals `item`, which is added if there is none.
template <typename T>
int32_t Intern(std::vector<T>& items, T item, int32_t new_id) {
  const auto equal = std::ranges::find(items, item.fields, &T::fields);
  if (equal != items.end()) return equal->id;
  item.id = new_id;
  return items.emplace_back(std::move(item)).id;
}

// From format 2, a field keeps its id in every spec that has it.
void NumberByContent(std::vector<PartitionField>& fields, TableDefinition& table) {
  for (PartitionField& field : fields) field.field_id = kNoFieldId;
  for (PartitionField& field : fields) {
    for (const PartitionSpec& older : table.specs) {
      for (const PartitionField& known : older.fields) {
        const bool taken =
            std::ranges::count(fields, known.field_id, &PartitionField::field_id) > 0;
        if (field.SameValues(known) && !taken) field.field_id = known.field_id;
      }
    }
    if (field.field_id == kNoFieldId) field.field_id = ++table.last_partition_id;
  }
}

// In format 1 a field's id is its position, so fields never move or leave.
void NumberByPosition(std::vector<PartitionField>& fields, TableDefinition& table) {
  std::vector<PartitionField> wanted = std::exchange(fields, {});
  if (!table.specs.empty()) fields = table.spec().fields;
  for (PartitionField& field : fields) {
    const auto kept =
        std::ranges::find_if(wanted, std::bind_front(&PartitionField::SameValues, field));
    if (kept != wanted.end()) {
      field.name = kept->name;
      wanted.erase(kept);
      continue;
    }
    field.transform = Transform::Parse("void");
    if (std::ranges::count(wanted, field.name, &PartitionField::name) > 0) {
      absl::StrAppend(&field.name, "_", field.field_id);
    }
  }
  for (PartitionField& field : wanted) {
    field.field_id = ++table.last_partition_id;
    fields.push_back(std::move(field));
  }
}

}  // namespace

bool IsReservedProperty(absl::string_view key) {
  static constexpr std::array<absl::string_view, 9> kReserved = {
      "format-version",           "uuid",
      "snapshot-count",           "current-snapshot-id",
      "current-snapshot-summary", "current-snapshot-timestamp-ms",
      "current-schema",           "default-partition-spec",
      "default-sort-order"};
  return std::ranges::find(kReserved, key) != kReserved.end();
}

absl::StatusOr<TableMetadata> CreateTableMetadata(const NewTable& table, int64_t now_ms) {
  TableMetadata empty{.definition = {.uuid = table.uuid,
                                     .location = table.location,
                                     .properties = table.properties}};
  TableDefinition& definition = empty.definition;
  if (const auto format = table.properties.find("format-version");
      format != table.properties.end() &&
      (!absl::SimpleAtoi(format->second, &definition.format_version) ||
       definition.format_version < 1 || definition.format_version > kMaxFormatVersion)) {
    return Invalid("property format-version must be from 1 to ", kMaxFormatVersion);
  }
  std::erase_if(definition.properties, [](const auto& p) { return IsReservedProperty(p.first); });

  std::vector<Field> fields = table.schema.fields();
  AssignFreshIds(fields, definition.last_column_id);
  ASSIGN_OR_RETURN(const Schema numbered, Schema::Make(0, fields));
  const auto renumber = [&](int32_t& id) {
    const Column* column = table.schema.Find(id);
    if (column == nullptr) return Invalid("source column ", id, " is not in the schema");
    id = numbered.Find(column->path)->id();
    return absl::OkStatus();
  };
  std::vector<int32_t> identifiers = table.schema.identifier_field_ids();
  PartitionSpec spec = table.spec;
  SortOrder order = table.sort_order;
  for (int32_t& id : identifiers) RETURN_IF_ERROR(renumber(id));
  for (PartitionField& field : spec.fields) {
    RETURN_IF_ERROR(Within(renumber(field.source_id), "partition spec"));
  }
  for (SortField& field : order.fields) {
    RETURN_IF_ERROR(Within(renumber(field.source_id), "sort order"));
  }
  ASSIGN_OR_RETURN(const Schema schema, Schema::Make(0, std::move(fields), std::move(identifiers)));

  MetadataBuilder builder(std::move(empty), "", now_ms);
  builder.SetSchema(schema);
  RETURN_IF_ERROR(Within(builder.SetPartitionSpec(std::move(spec)), "partition spec"));
  RETURN_IF_ERROR(Within(builder.SetSortOrder(std::move(order)), "sort order"));
  return std::move(builder).Build();
}

MetadataBuilder::MetadataBuilder(TableMetadata base, std::string base_location, int64_t now_ms)
    : table_(std::move(base)),
      base_location_(std::move(base_location)),
      now_ms_(std::max(now_ms, table_.last_updated_ms)) {}

absl::Status MetadataBuilder::UpgradeFormat(int format_version) {
  int& current = table_.definition.format_version;
  if (format_version < current) {
    return Invalid("cannot go back from format ", current, " to ", format_version);
  }
  if (format_version > kMaxFormatVersion) {
    return Invalid("format version ", format_version, " is not supported");
  }
  current = format_version;
  return absl::OkStatus();
}

void MetadataBuilder::SetSchema(const Schema& schema) {
  TableDefinition& table = table_.definition;
  auto equal = std::ranges::find_if(table.schemas, std::bind_front(&Schema::SameColumns, &schema));
  if (equal == table.schemas.end()) {
    equal = table.schemas.insert(equal, schema.WithId(NextId(table.schemas, &Schema::id, 0)));
  }
  table.current_schema_id = equal->id();
  table.last_column_id = std::max(table.last_column_id, schema.highest_field_id());
}

absl::Status MetadataBuilder::SetPartitionSpec(PartitionSpec spec) {
  TableDefinition& table = table_.definition;
  if (table.format_version == 1 && !table.specs.empty()) {
    // These stay anyway, and their columns may be gone.
    std::erase_if(spec.fields, [&](const PartitionField& field) {
      return field.transform.kind() == Transform::Kind::kVoid &&
             std::ranges::any_of(table.spec().fields,
                                 std::bind_front(&PartitionField::SameValues, field));
    });
  }
  RETURN_IF_ERROR(spec.CheckNew(table.schema()));
  (table.format_version == 1 ? NumberByPosition : NumberByContent)(spec.fields, table);
  for (const PartitionSpec& older : table.specs) {
    for (const PartitionField& known : older.fields) {
      // Engines' metadata tables join the fields of all specs, by name.
      const auto namesake = std::ranges::find(spec.fields, known.name, &PartitionField::name);
      if (table.format_version > 1 && namesake != spec.fields.end() &&
          namesake->field_id != known.field_id) {
        return Invalid("the name ", Quoted(known.name), " is another partition field's, in spec ",
                       older.id);
      }
    }
  }
  const int32_t new_id = NextId(table.specs, &PartitionSpec::id, 0);
  table.default_spec_id = Intern(table.specs, std::move(spec), new_id);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetSortOrder(SortOrder order) {
  TableDefinition& table = table_.definition;
  RETURN_IF_ERROR(order.CheckNew(table.schema()));
  const int32_t new_id = order.fields.empty() ? 0 : NextId(table.sort_orders, &SortOrder::id, 1);
  table.default_sort_order_id = Intern(table.sort_orders, std::move(order), new_id);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetProperty(const std::string& key, const std::string& value) {
  if (IsReservedProperty(key)) return Invalid("property ", Quoted(key), " is reserved");
  table_.definition.properties[key] = value;
  return absl::OkStatus();
}

void MetadataBuilder::RemoveProperty(const std::string& key) {
  table_.definition.properties.erase(key);
}

void MetadataBuilder::AppendSnapshot(Snapshot snapshot) {
  table_.last_sequence_number = std::max(table_.last_sequence_number, snapshot.sequence_number);
  if (snapshot.first_row_id && snapshot.added_rows) {
    table_.next_row_id =
        std::max(table_.next_row_id, *snapshot.first_row_id + *snapshot.added_rows);
  }
  MoveMain(snapshot.id, snapshot.timestamp_ms);
  table_.snapshots.push_back(std::make_shared<const Snapshot>(std::move(snapshot)));
}

absl::Status MetadataBuilder::RollBackTo(int64_t snapshot_id) {
  const Snapshot* target = table_.FindSnapshot(snapshot_id);
  if (target == nullptr) return Invalid("the table has no snapshot ", snapshot_id);
  if (target != table_.current_snapshot()) MoveMain(snapshot_id, now_ms_);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetTag(const std::string& name, int64_t snapshot_id) {
  if (name.empty()) return Invalid("a tag needs a name");
  if (table_.FindSnapshot(snapshot_id) == nullptr) {
    return Invalid("the table has no snapshot ", snapshot_id);
  }
  SnapshotRef& ref = table_.refs.try_emplace(name, SnapshotRef{.is_tag = true}).first->second;
  if (!ref.is_tag || name == kMainBranch) return Invalid(Quoted(name), " is a branch");
  ref.snapshot_id = snapshot_id;
  return absl::OkStatus();
}

absl::Status MetadataBuilder::RemoveTag(const std::string& name) {
  const auto ref = table_.refs.find(name);
  if (ref == table_.refs.end() || !ref->second.is_tag) {
    return Invalid("the table has no tag ", Quoted(name));
  }
  table_.refs.erase(ref);
  return absl::OkStatus();
}

absl::StatusOr<TableMetadata> MetadataBuilder::Build() && {
  std::vector<MetadataLogEntry>& log = table_.metadata_log;
  if (!base_location_.empty()) log.push_back({table_.last_updated_ms, base_location_});
  const int64_t keep =
      std::max<int64_t>(1, table_.definition.IntProperty("write.metadata.previous-versions-max",
                                                         kDefaultMetadataLogLength));
  if (std::ssize(log) > keep) log.erase(log.begin(), log.end() - keep);
  table_.last_updated_ms = now_ms_;
  RETURN_IF_ERROR(table_.Validate());
  return std::move(table_);
}

void MetadataBuilder::MoveMain(int64_t snapshot_id, int64_t timestamp_ms) {
  // Time travel searches this log in order, whatever the writers' clocks said.
  if (!table_.snapshot_log.empty()) {
    timestamp_ms = std::max(timestamp_ms, table_.snapshot_log.back().timestamp_ms);
  }
  now_ms_ = std::max(now_ms_, timestamp_ms);
  table_.refs[kMainBranch].snapshot_id = snapshot_id;
  table_.snapshot_log.push_back({timestamp_ms, snapshot_id});
}

}  // namespace firn::iceberg
