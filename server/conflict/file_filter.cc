#include "server/conflict/file_filter.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "common/iceberg/values/partition_key.h"
#include "server/conflict/projection.h"
#include "server/conflict/value_set.h"

namespace firn::conflict {
namespace {

using iceberg::DataFile;
using iceberg::Literal;
using iceberg::PartitionSpec;
using iceberg::Transform;
using iceberg::TypeId;

bool IsRange(Op op) { return op >= Op::kLt && op <= Op::kLtEq; }

Condition ToCondition(const Comparison& comparison, bool negated) {
  const Op op = negated ? Negate(comparison.op) : comparison.op;
  std::vector<Literal> values = comparison.values;
  // SQL widens a float column to meet a double, Iceberg narrows the literal: allow for both.
  if (comparison.column_type.id == TypeId::kFloat && op != Op::kNotIn) {
    for (const Literal& value : comparison.values) {
      values.emplace_back(double{static_cast<float>(std::get<double>(value))});
    }
  }
  return {op, std::move(values), negated && IsRange(op)};
}

// A lower bound on the next value of a partition field that might match, for seeking past
// partitions. Nullopt if no later value can match.
using Floor = std::optional<Literal>;

bool IsBelow(const Floor& a, const Floor& b) { return a && (!b || iceberg::Compare(*a, *b) < 0); }

// The Floor after `value`, which must not meet `condition` and must not be floating-point.
Floor FloorAfter(const Condition& condition, const Literal& value) {
  const auto above = std::ranges::upper_bound(
      condition.values(), value,
      [](const Literal& a, const Literal& b) { return iceberg::Compare(a, b) < 0; });
  Floor listed = above != condition.values().end() ? Floor(*above) : std::nullopt;
  switch (condition.op()) {
    case Op::kIn:
    case Op::kStartsWith:
      return listed;
    case Op::kGt:
    case Op::kGtEq:
      return listed.value_or(value);
    case Op::kLt:
    case Op::kLtEq:
    case Op::kIsNull:
      return iceberg::IsNull(value) ? Floor(value) : std::nullopt;
    default:
      return value;
  }
}

// One comparison of the predicate, with any negation folded in.
class Leaf {
 public:
  Leaf(const Comparison& comparison, bool negated, const std::vector<PartitionSpec>& specs)
      : field_id_(comparison.field_id),
        type_(comparison.column_type),
        term_(comparison.transform),
        condition_(ToCondition(comparison, negated)) {
    // Writers disagree on the order of UUIDs, so a range on them rules out only NULL.
    if (term_.ResultType(type_).id == TypeId::kUuid && IsRange(condition_.op())) {
      condition_ = Condition(Op::kNotNull, {});
    }
    for (const PartitionSpec& spec : specs) {
      for (size_t i = 0; i < spec.fields.size(); ++i) AddSource(spec.id, i, spec.fields[i]);
    }
  }

  bool PartitionAllows(int32_t spec_id, const std::vector<Literal>& partition) const {
    const auto sources = sources_.find(spec_id);
    return sources == sources_.end() ||
           std::ranges::all_of(sources->second, [&](const Source& source) {
             return source.position >= partition.size() ||
                    Allows(source, partition[source.position]);
           });
  }

  // The Floor of the partition field at `position`, given that the fields before it keep their
  // values.
  Floor FloorOf(int32_t spec_id, const std::vector<Literal>& partition, size_t position) const {
    Floor floor = partition[position];
    const auto sources = sources_.find(spec_id);
    if (sources == sources_.end()) return floor;
    for (const Source& source : sources->second) {
      if (source.position > position || Allows(source, partition[source.position])) continue;
      if (source.position < position) return std::nullopt;
      floor = std::max(floor, FloorOf(source, partition[position]), IsBelow);
    }
    return floor;
  }

  bool StatsAllow(const DataFile& file) const {
    // A delete file's stats describe the rows that it deletes only for its equality columns.
    const bool trusted = file.is_data() || std::ranges::count(file.equality_ids, field_id_) > 0;
    return ColumnAllows(ValueSet::FromStats(type_, trusted ? file.FindStats(field_id_) : nullptr));
  }

  bool BoundsAllow(const std::vector<iceberg::ColumnStats>& bounds) const {
    return ColumnAllows(ValueSet::FromStats(type_, iceberg::FindStats(bounds, field_id_)));
  }

 private:
  // A partition field that is derived from the compared column.
  struct Source {
    size_t position = 0;
    Transform transform;
    std::optional<Condition> condition;  // What the field's value must meet, if that is known.
  };

  void AddSource(int32_t spec_id, size_t position, const iceberg::PartitionField& field) {
    const Transform::Kind kind = field.transform.kind();
    if (field.source_id != field_id_ || kind == Transform::Kind::kVoid ||
        kind == Transform::Kind::kUnknown) {
      return;
    }
    Source& source = sources_[spec_id].emplace_back(Source{position, field.transform});
    if (field.transform == term_) {
      source.condition = condition_;
    } else if (term_.kind() == Transform::Kind::kIdentity) {
      source.condition = Project(condition_, field.transform, type_);
    }
  }

  bool Allows(const Source& source, const Literal& value) const {
    if (iceberg::IsNull(value) || source.transform.kind() == Transform::Kind::kIdentity) {
      return ColumnAllows(ValueSet::Only(value));
    }
    if (!source.condition || source.transform.IsWrappedAround(value)) {
      return ColumnAllows({.nulls = false});
    }
    return ValueSet::Only(value).MightMeet(*source.condition);
  }

  Floor FloorOf(const Source& source, const Literal& value) const {
    // Skip no floating-point values: SQL and Iceberg order them differently, and there is NaN.
    if (!source.condition || type_.is_floating()) return value;
    Floor floor = FloorAfter(*source.condition, value);
    if (type_.id != TypeId::kInt && type_.id != TypeId::kLong) return floor;
    const auto* integer = std::get_if<int64_t>(&value);
    const auto wrapped = source.transform.FirstWrappedAround(
        integer != nullptr ? *integer : std::numeric_limits<int64_t>::min());
    return wrapped ? std::min(floor, Floor(*wrapped), IsBelow) : floor;
  }

  bool ColumnAllows(const ValueSet& values) const {
    return values.Transformed(term_, type_).MightMeet(condition_);
  }

  int32_t field_id_;
  iceberg::Type type_;
  Transform term_;
  Condition condition_;
  absl::flat_hash_map<int32_t, std::vector<Source>> sources_;  // Keyed by spec id.
};

}  // namespace

// The predicate with every NOT pushed into the leaves, since "might match" cannot be negated.
struct FileFilter::Node {
  static Node Compile(const Expression& expression, bool negated,
                      const std::vector<PartitionSpec>& specs) {
    using Kind = Expression::Kind;
    if (expression.kind == Kind::kNot) return Compile(expression.operands[0], !negated, specs);
    if (expression.kind == Kind::kComparison) {
      return {.leaf = Leaf(expression.comparison, negated, specs)};
    }
    // The constant true compiles to an AND with no children, and false to an OR with none.
    Node node{.needs_all =
                  (expression.kind == Kind::kAllOf || expression.kind == Kind::kTrue) != negated};
    for (const Expression& operand : expression.operands) {
      node.children.push_back(Compile(operand, negated, specs));
    }
    return node;
  }

  template <typename Test>
  bool Evaluate(const Test& test) const {
    if (leaf) return test(*leaf);
    const auto holds = [&](const Node& child) { return child.Evaluate(test); };
    return needs_all ? std::ranges::all_of(children, holds) : std::ranges::any_of(children, holds);
  }

  Floor FloorOf(int32_t spec_id, const std::vector<Literal>& partition, size_t position) const {
    if (leaf) return leaf->FloorOf(spec_id, partition, position);
    Floor floor = needs_all ? Floor(partition[position]) : std::nullopt;
    for (const Node& child : children) {
      Floor other = child.FloorOf(spec_id, partition, position);
      if (IsBelow(floor, other) == needs_all) floor = std::move(other);
    }
    return floor;
  }

  std::optional<Leaf> leaf;
  bool needs_all = false;
  std::vector<Node> children;
};

FileFilter::FileFilter(const Expression& predicate, const std::vector<PartitionSpec>& specs)
    : root_(std::make_shared<const Node>(Node::Compile(predicate, false, specs))) {}

bool FileFilter::MightMatch(const DataFile& file) const {
  return file.record_count != 0 && root_->Evaluate([&](const Leaf& leaf) {
    return leaf.PartitionAllows(file.spec_id, file.partition) && leaf.StatsAllow(file);
  });
}

bool FileFilter::MightMatch(
    const DataFile& file, const std::vector<std::vector<iceberg::ColumnStats>>& row_bounds) const {
  const auto might_match = [&](const std::vector<iceberg::ColumnStats>& bounds) {
    return root_->Evaluate([&](const Leaf& leaf) {
      return leaf.BoundsAllow(bounds) && leaf.PartitionAllows(file.spec_id, file.partition) &&
             leaf.StatsAllow(file);
    });
  };
  return MightMatch(file) && (row_bounds.empty() || std::ranges::any_of(row_bounds, might_match));
}

bool FileFilter::MightMatch(int32_t spec_id, const std::vector<Literal>& partition) const {
  return root_->Evaluate(
      [&](const Leaf& leaf) { return leaf.PartitionAllows(spec_id, partition); });
}

std::string FileFilter::NextKey(int32_t spec_id, const std::vector<Literal>& partition) const {
  std::vector<Literal> kept;
  for (const Literal& value : partition) {
    const Floor floor = root_->FloorOf(spec_id, partition, kept.size());
    if (!floor) break;
    kept.push_back(*floor);
    if (IsBelow(value, floor)) return iceberg::PartitionKey(spec_id, kept);
  }
  return iceberg::KeyPastPartitions(spec_id, kept);
}

}  // namespace firn::conflict
