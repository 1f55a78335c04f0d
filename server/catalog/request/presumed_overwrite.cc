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

// These two bound the work for each commit. Past the first, only whole partitions are guessed. Past
// the second, the guesses that are left stand.
constexpr size_t kMaxColumnGuesses = 256;
constexpr int kMaxFilesOfPartition = 10'000;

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

// Narrows the `partition` by comparing a column with each of its bounds.
v1::Predicate WithBounds(v1::Predicate partition, const iceberg::ColumnStats& column,
                         v1::Comparison::Operator to_lower, v1::Comparison::Operator to_upper) {
  Operands& all = *partition.mutable_all_of();
  AddComparison(all, column.field_id, to_lower)
      .add_values()
      ->set_bytes_value(column.lower_bound.value_or(""));
  AddComparison(all, column.field_id, to_upper)
      .add_values()
      ->set_bytes_value(column.upper_bound.value_or(""));
  return partition;
}

}  // namespace

PresumedOverwrite::PresumedOverwrite(const std::vector<DataFile>& added,
                                     const TableDefinition& table) {
  using Op = v1::Comparison;
  size_t column_guesses = 0;
  for (const DataFile& file : added) {
    const auto [partition, is_first] = partitions_.try_emplace(PartitionKey(file));
    std::vector<Guess>& guesses = partition->second.guesses;
    const auto guess = [&](const v1::Predicate& rows, const v1::Predicate& twin) {
      // A bound that is no literal, such as NaN, makes no guess.
      const absl::StatusOr<conflict::Expression> bound_rows = Bind(rows, table.schema());
      const absl::StatusOr<conflict::Expression> bound_twin = Bind(twin, table.schema());
      if (!bound_rows.ok() || !bound_twin.ok()) return;
      guesses.push_back({{*bound_rows, table.specs}, twin, {*bound_twin, table.specs}});
    };
    const v1::Predicate whole = PartitionOf(file, table);
    if (is_first) guess(whole, whole);
    for (const iceberg::ColumnStats& column : file.columns) {
      if (!HasBounds(column, table.schema()) || ++column_guesses > kMaxColumnGuesses) continue;
      // No row equals two bounds, but a file whose own bounds include both might.
      guess(WithBounds(whole, column, Op::OPERATOR_GT_EQ, Op::OPERATOR_LT_EQ),
            WithBounds(whole, column, Op::OPERATOR_EQ, Op::OPERATOR_EQ));
    }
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
  std::erase_if(partition.guesses, [&](const Guess& guess) { return guess.rows.MightMatch(file); });
  return !partition.guesses.empty() && ++partition.files_seen < kMaxFilesOfPartition;
}

bool PresumedOverwrite::MightMatch(const DataFile& file) const {
  return std::ranges::any_of(partitions_, [&](const auto& partition) {
    return std::ranges::any_of(partition.second.guesses,
                               [&](const Guess& guess) { return guess.twin.MightMatch(file); });
  });
}

v1::Predicate PresumedOverwrite::ToPredicate() const {
  v1::Predicate predicate;
  Operands& any = *predicate.mutable_any_of();
  for (const auto& [key, partition] : partitions_) {
    for (const Guess& guess : partition.guesses) *any.add_operands() = guess.twin_predicate;
  }
  return predicate;
}

}  // namespace firn::catalog
