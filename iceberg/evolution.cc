#include "iceberg/evolution.h"

#include <algorithm>

#include "util/status.h"
#include "util/text.h"

namespace firn::iceberg {
namespace {

int32_t ParentId(const Column& column) {
  return column.parent != nullptr ? column.parent->id() : -1;
}

// A date that becomes a timestamp changes its identity and bucket values.
bool ChangesPartitions(const TableDefinition& table, const Column& before, const Column& after) {
  if (before.type().id != TypeId::kDate || after.type().id == TypeId::kDate) return false;
  return std::ranges::any_of(table.specs, [&](const PartitionSpec& spec) {
    return std::ranges::any_of(spec.fields, [&](const PartitionField& field) {
      return field.source_id == before.id() && field.transform.kind() <= Transform::Kind::kBucket;
    });
  });
}

absl::Status CheckColumn(const TableDefinition& table, const Column& after) {
  const Column* before = table.schema().Find(after.id());
  if (before == nullptr) {
    if (after.id() <= table.last_column_id) {
      return Invalid("id ", after.id(), " has been used; new columns start at ",
                     int64_t{table.last_column_id} + 1);
    }
    const bool replaces_child = after.parent != nullptr &&
                                after.parent->type().id != TypeId::kStruct &&
                                table.FindColumn(after.parent->id()) != nullptr;
    return replaces_child ? Invalid("its id cannot change") : absl::OkStatus();
  }
  if (ParentId(*before) != ParentId(after)) return Invalid("it cannot move to another struct");
  if (!CanPromote(before->type(), after.type(), table.format_version) ||
      ChangesPartitions(table, *before, after)) {
    return Invalid("its type cannot change from ", TypeName(before->type()), " to ",
                   TypeName(after.type()));
  }
  if (before->type() == after.type() &&
      before->field->initial_default != after.field->initial_default) {
    return Invalid("its initial-default cannot change");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckEvolution(const TableDefinition& table, const Schema& next) {
  for (const Column* column : next.columns()) {
    RETURN_IF_ERROR(Within(CheckColumn(table, *column), "column ", Quoted(column->path)));
  }
  return absl::OkStatus();
}

const Column* FindRetyped(const Schema& written, const TableDefinition& table) {
  for (const Column* column : written.columns()) {
    const Column* now = table.schema().Find(column->id());
    if (now != nullptr && !CanPromote(column->type(), now->type(), table.format_version)) {
      return column;
    }
  }
  return nullptr;
}

bool KeepsSpec(const TableDefinition& before, const TableDefinition& after, int32_t spec_id) {
  const auto keeps = [&](const PartitionField& a, const PartitionField& b) {
    if (a.field_id != b.field_id || !a.SameValues(b)) return false;
    // Format 3's further promotions would change the values.
    return a.transform.kind() == Transform::Kind::kVoid ||
           CanPromote(before.PartitionType(a), after.PartitionType(b), /*format_version=*/2);
  };
  const PartitionSpec* spec = after.FindSpec(spec_id);
  return spec != nullptr &&
         std::ranges::equal(before.FindSpec(spec_id)->fields, spec->fields, keeps);
}

const Column* FindNewlyRequired(const Schema& written, const Schema& next) {
  for (const Column* column : next.columns()) {
    if (!column->field->required) continue;
    if (const Column* before = written.Find(column->id())) {
      if (!before->field->required) return column;
      continue;
    }
    // Inside a new parent it is the parent that counts.
    const bool parent_known =
        column->parent == nullptr || written.Find(column->parent->id()) != nullptr;
    if (parent_known && column->field->initial_default.empty()) return column;
  }
  return nullptr;
}

}  // namespace firn::iceberg
