#include "server/catalog/request/presumed_overwrite.h"

#include <algorithm>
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

bool HasBounds(const iceberg::ColumnStats& stats, const iceberg::Schema& schema) {
  const iceberg::Column* column = schema.Find(stats.field_id);
  return column != nullptr && !column->repeated && column->type().is_comparable() &&
         stats.lower_bound && stats.upper_bound;
}

// Writers cut long text short, and then raise the last character of its upper bound.
bool MayHaveOneValue(const iceberg::ColumnStats& stats, const iceberg::Schema& schema) {
  const std::string& lower = *stats.lower_bound;
  std::string upper = *stats.upper_bound;
  const iceberg::TypeId type = schema.Find(stats.field_id)->type().id;
  const bool may_be_cut = type == iceberg::TypeId::kString || type == iceberg::TypeId::kBinary;
  if (lower == upper || !may_be_cut || upper.size() < kUsualBoundLength) return lower == upper;
  --upper.back();
  return lower == upper;
}

void NarrowToBounds(const iceberg::ColumnStats& stats, v1::Predicate& predicate) {
  Operands& all = *predicate.mutable_all_of();
  AddComparison(all, stats.field_id, v1::Comparison::OPERATOR_GT_EQ)
      .add_values()
      ->set_bytes_value(*stats.lower_bound);
  AddComparison(all, stats.field_id, v1::Comparison::OPERATOR_LT_EQ)
      .add_values()
      ->set_bytes_value(*stats.upper_bound);
}

// The rows within the file's bounds, and those with each value that fills one of its columns.
std::pair<v1::Predicate, std::vector<v1::Predicate>> BoundsAndValuesOf(
    const DataFile& file, const TableDefinition& table) {
  const v1::Predicate partition = PartitionOf(file, table);
  v1::Predicate bounds = partition;
  std::vector<v1::Predicate> values;
  for (const iceberg::ColumnStats& stats : file.columns) {
    if (!HasBounds(stats, table.schema())) continue;
    NarrowToBounds(stats, bounds);
    if (MayHaveOneValue(stats, table.schema())) {
      NarrowToBounds(stats, values.emplace_back(partition));
    }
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
