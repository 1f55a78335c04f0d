#include "iceberg/definition.h"

#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "util/status.h"
#include "util/text.h"

namespace firn::iceberg {
namespace {

template <typename T, typename Id>
const T* FindById(const std::vector<T>& items, int32_t id, Id id_of) {
  const auto found = std::ranges::find(items, id, id_of);
  return found == items.end() ? nullptr : &*found;
}

template <typename T, typename Id>
absl::Status CheckIds(const std::vector<T>& items, Id id_of, int32_t in_use, const char* what) {
  absl::flat_hash_set<int32_t> seen;
  for (const T& item : items) {
    const int32_t id = std::invoke(id_of, item);
    if (!seen.insert(id).second) return Invalid("there is more than one ", what, " with id ", id);
  }
  if (!seen.contains(in_use)) return Invalid("the current ", what, ", ", in_use, ", is not listed");
  return absl::OkStatus();
}

absl::Status CheckSource(const Schema& schema, int32_t source_id, const Transform& transform) {
  if (source_id == kNoSourceId) return absl::OkStatus();
  const Column* source = schema.Find(source_id);
  if (source == nullptr) return Invalid("source column ", source_id, " is not in the schema");
  if (source->repeated) return Invalid(Quoted(source->path), " is inside a list or map");
  if (transform.kind() == Transform::Kind::kUnknown) return absl::OkStatus();
  return transform.CheckApplies(source->type());
}

// Stricter than for fields that a table already has: no unknown transform, no missing source.
template <typename SourcedField>
absl::Status CheckNewField(const SourcedField& field, const Schema& schema) {
  const Column* source = schema.Find(field.source_id);
  if (source == nullptr) return Invalid("source column ", field.source_id, " is not in the schema");
  return Within(field.transform.CheckApplies(source->type()), "column ", Quoted(source->path));
}

absl::Status CheckNames(const PartitionSpec& spec, const Schema& schema) {
  absl::flat_hash_set<absl::string_view> names;
  absl::flat_hash_set<int32_t> ids;
  for (const PartitionField& field : spec.fields) {
    if (field.name.empty()) return Invalid("a partition field has no name");
    // Iceberg's Java library would refuse to load the table, even over a spec that is out of use.
    if (const Column* namesake = schema.Find(field.name);
        namesake != nullptr && namesake->id() != field.source_id) {
      return Invalid("column ", Quoted(field.name), " has the name of a field of partition spec ",
                     spec.id);
    }
    if (!names.insert(field.name).second || !ids.insert(field.field_id).second) {
      return Invalid("partition field ", Quoted(field.name), " repeats another's name or id");
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(fields, [](const PartitionField& field) {
    return field.transform.kind() == Transform::Kind::kVoid;
  });
}

absl::Status PartitionSpec::CheckFits(const Schema& schema) const {
  for (const PartitionField& field : fields) {
    // Format 1 keeps a dropped partition field as void, and its column may then go too.
    if (field.transform.kind() == Transform::Kind::kVoid) continue;
    RETURN_IF_ERROR(Within(CheckSource(schema, field.source_id, field.transform),
                           "partition field ", Quoted(field.name)));
  }
  return absl::OkStatus();
}

absl::Status PartitionSpec::CheckNew(const Schema& schema) const {
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    const Transform::Kind kind = field->transform.kind();
    if (field->name.empty() || std::ranges::count(fields, field->name, &PartitionField::name) > 1) {
      return Invalid("each partition field needs a name of its own");
    }
    RETURN_IF_ERROR(CheckNewField(*field, schema));
    if (kind == Transform::Kind::kVoid) continue;
    const Column* namesake = schema.Find(field->name);
    if (namesake != nullptr &&
        (kind != Transform::Kind::kIdentity || namesake->id() != field->source_id)) {
      return Invalid("partition field ", Quoted(field->name), " has the name of a column");
    }
    if (std::any_of(fields.begin(), field, std::bind_front(&PartitionField::SameValues, *field))) {
      return Invalid("partition field ", Quoted(field->name), " repeats another");
    }
  }
  return CheckFits(schema);
}

absl::Status SortOrder::CheckNew(const Schema& schema) const {
  for (const SortField& field : fields) RETURN_IF_ERROR(CheckNewField(field, schema));
  return CheckFits(schema);
}

absl::Status SortOrder::CheckFits(const Schema& schema) const {
  for (const SortField& field : fields) {
    RETURN_IF_ERROR(Within(CheckSource(schema, field.source_id, field.transform), "sort order"));
  }
  return absl::OkStatus();
}

const Schema* TableDefinition::FindSchema(int32_t id) const {
  return FindById(schemas, id, &Schema::id);
}

const PartitionSpec* TableDefinition::FindSpec(int32_t id) const {
  return FindById(specs, id, &PartitionSpec::id);
}

const SortOrder* TableDefinition::FindSortOrder(int32_t id) const {
  return FindById(sort_orders, id, &SortOrder::id);
}

const Column* TableDefinition::FindColumn(int32_t field_id) const {
  const Column* column = schema().Find(field_id);
  for (auto older = schemas.rbegin(); column == nullptr && older != schemas.rend(); ++older) {
    column = older->Find(field_id);
  }
  return column;
}

Type TableDefinition::PartitionType(const PartitionField& field) const {
  const Column* source = FindColumn(field.source_id);
  return field.transform.ResultType(source != nullptr ? source->type() : Type());
}

int64_t TableDefinition::IntProperty(const std::string& key, int64_t fallback) const {
  const auto found = properties.find(key);
  int64_t value = 0;
  return found != properties.end() && absl::SimpleAtoi(found->second, &value) ? value : fallback;
}

bool TableDefinition::BoolProperty(const std::string& key, bool fallback) const {
  const auto found = properties.find(key);
  return found == properties.end() ? fallback : absl::EqualsIgnoreCase(found->second, "true");
}

absl::Status TableDefinition::Validate() const {
  if (location.empty()) return Invalid("'location' is empty");
  RETURN_IF_ERROR(CheckIds(schemas, &Schema::id, current_schema_id, "schema"));
  RETURN_IF_ERROR(CheckIds(specs, &PartitionSpec::id, default_spec_id, "partition spec"));
  RETURN_IF_ERROR(CheckIds(sort_orders, &SortOrder::id, default_sort_order_id, "sort order"));
  if (schema().highest_field_id() > last_column_id) {
    return Invalid("'last-column-id' is below field id ", schema().highest_field_id());
  }
  for (const PartitionSpec& each : specs) RETURN_IF_ERROR(CheckNames(each, schema()));
  RETURN_IF_ERROR(schema().CheckFormat(format_version));
  RETURN_IF_ERROR(spec().CheckFits(schema()));
  return sort_order().CheckFits(schema());
}

}  // namespace firn::iceberg
