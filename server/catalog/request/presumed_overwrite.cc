#include "server/catalog/request/presumed_overwrite.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/iceberg/values/partition_key.h"
#include "common/wire/value.h"
#include "server/catalog/request/predicates.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;
using iceberg::TableDefinition;
using Operands = v1::Predicate::List;

// These two bound the work for each commit. Past them, only whole partitions are guessed.
constexpr size_t kMaxColumnGuesses = 256;
constexpr int kMaxFilesOfPartition = 10'000;
constexpr size_t kUsualBoundLength = 16;  // Iceberg's default metrics mode is truncate(16).

v1::Comparison& AddComparison(Operands& all, int32_t field_id, v1::Comparison::Operator op) {
  v1::Comparison& comparison = *all.add_operands()->mutable_comparison();
  comparison.set_field_id(field_id);
  comparison.set_op(op);
  return comparison;
}

v1::Predicate PartitionOf(const DataFile& file, const TableDefinition& table) {
  v1::Predicate predicate;
  Operands& all = *predicate.mutable_all_of();
  const iceberg::PartitionSpec& spec = *table.FindSpec(file.spec_id);
  for (size_t i = 0; i < file.partition.size(); ++i) {
    const iceberg::PartitionField& field = spec.fields[i];
    if (field.transform.name() == "void") continue;
    if (iceberg::IsNull(file.partition[i])) {
      AddComparison(all, field.source_id, v1::Comparison::OPERATOR_IS_NULL);
    } else if (iceberg::IsNan(file.partition[i])) {
      AddComparison(all, field.source_id, v1::Comparison::OPERATOR_IS_NAN);
    } else {
      v1::Comparison& equal = AddComparison(all, field.source_id, v1::Comparison::OPERATOR_EQ);
      equal.set_transform(field.transform.name());
      *equal.add_values() = wire::ToValue(table.PartitionType(field), file.partition[i]);
    }
  }
  return predicate;
}

struct Bounds {
  int32_t field_id;
  iceberg::TypeId type;
  std::string lower;
  std::string upper;
};

std::optional<Bounds> BoundsOf(const iceberg::ColumnStats& stats, const iceberg::Schema& schema) {
  const iceberg::Column* column = schema.Find(stats.field_id);
  if (column == nullptr || column->repeated || !column->type().is_comparable()) return std::nullopt;
  if (!stats.lower_bound || !stats.upper_bound) return std::nullopt;
  return Bounds{stats.field_id, column->type().id, *stats.lower_bound, *stats.upper_bound};
}

// Writers cut long text short, and then raise the last character of its upper bound.
bool MayHaveOneValue(const Bounds& column) {
  if (column.lower == column.upper) return true;
  const bool may_be_cut =
      column.type == iceberg::TypeId::kString || column.type == iceberg::TypeId::kBinary;
  if (!may_be_cut || column.upper.size() < kUsualBoundLength) return false;
  std::string unraised = column.upper;
  --unraised.back();
  return column.lower == unraised;
}

void NarrowToBounds(const Bounds& column, v1::Predicate& predicate) {
  Operands& all = *predicate.mutable_all_of();
  AddComparison(all, column.field_id, v1::Comparison::OPERATOR_GT_EQ)
      .add_values()
      ->set_bytes_value(column.lower);
  AddComparison(all, column.field_id, v1::Comparison::OPERATOR_LT_EQ)
      .add_values()
      ->set_bytes_value(column.upper);
}

// The rows within the file's bounds, and those with each value that fills one of its columns.
std::pair<v1::Predicate, std::vector<v1::Predicate>> BoundsAndValuesOf(
    const DataFile& file, const TableDefinition& table) {
  const v1::Predicate partition = PartitionOf(file, table);
  v1::Predicate bounds = partition;
  std::vector<v1::Predicate> values;
  for (const iceberg::ColumnStats& stats : file.columns) {
    const std::optional<Bounds> column = BoundsOf(stats, table.schema());
    if (!column) continue;
    NarrowToBounds(*column, bounds);
    if (MayHaveOneValue(*column)) NarrowToBounds(*column, values.emplace_back(partition));
  }
  return {bounds, values};
}

}  // namespace

PresumedOverwrite::PresumedOverwrite(const std::vector<DataFile>& added,
                                     const TableDefinition& table, bool has_snapshot) {
  size_t column_guesses = 0;
  for (const DataFile& file : added) {
    const auto [partition, is_first] = partitions_.try_emplace(PartitionKey(file));
    std::vector<Filter>& guesses = partition->second.guesses;
    const auto guess = [&](const v1::Predicate& predicate, bool needs_empty_partition) {
      // A bound that is no literal, such as NaN, makes no guess.
      const absl::StatusOr<conflict::Expression> bound = Bind(predicate, table.schema());
      if (bound.ok()) guesses.push_back({predicate, {*bound, table.specs}, needs_empty_partition});
    };
    // On a new table every partition and value is new, so those would make all appenders retry.
    const bool guesses_partition = has_snapshot && !file.partition.empty();
    if (is_first && guesses_partition) guess(PartitionOf(file, table), true);
    if (column_guesses >= kMaxColumnGuesses) continue;
    const auto [bounds, values] = BoundsAndValuesOf(file, table);
    if (!guesses_partition) guess(bounds, true);
    if (has_snapshot) {
      for (const v1::Predicate& value : values) guess(value, false);
    }
    column_guesses += 1 + values.size();
  }
}

std::vector<std::string> PresumedOverwrite::Partitions() const {
  std::vector<std::string> keys;
  keys.reserve(partitions_.size());
  for (const auto& [key, partition] : partitions_) keys.push_back(key);
  return keys;
}

bool PresumedOverwrite::RuleOut(const DataFile& file) {
  const auto found = partitions_.find(PartitionKey(file));
  if (found == partitions_.end()) return false;
  Partition& partition = found->second;
  const bool is_too_large = ++partition.files_seen > kMaxFilesOfPartition;
  std::erase_if(partition.guesses, [&](const Filter& guess) {
    return is_too_large || guess.needs_empty_partition || guess.compiled.MightMatch(file);
  });
  return !partition.guesses.empty();
}

bool PresumedOverwrite::MightMatch(const DataFile& file) const {
  return std::ranges::any_of(partitions_, [&](const auto& partition) {
    return std::ranges::any_of(partition.second.guesses, [&](const Filter& guess) {
      return guess.compiled.MightMatch(file);
    });
  });
}

v1::Predicate PresumedOverwrite::ToPredicate() const {
  v1::Predicate predicate;
  Operands& any = *predicate.mutable_any_of();
  for (const auto& [key, partition] : partitions_) {
    for (const Filter& guess : partition.guesses) *any.add_operands() = guess.predicate;
  }
  return predicate;
}

}  // namespace firn::catalog
