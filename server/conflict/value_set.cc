#include "server/conflict/value_set.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"

namespace firn::conflict {
namespace {

using iceberg::Compare;
using iceberg::CompareAsSql;
using iceberg::IsNull;
using iceberg::Literal;
using iceberg::Type;
using iceberg::TypeId;

// Iceberg puts -0.0 below 0.0, and SQL calls them equal. MightBeBelow and MightBeAtMost are true if
// the comparison holds in either order, or if a side is NULL, which means unbounded.
bool MightBeBelow(const Literal& a, const Literal& b) {
  return IsNull(a) || IsNull(b) || Compare(a, b) < 0;
}

bool MightBeAtMost(const Literal& a, const Literal& b) {
  return IsNull(a) || IsNull(b) || CompareAsSql(a, b) <= 0;
}

bool Precedes(const Literal& a, const Literal& b) { return Compare(a, b) < 0; }

Literal DecodeBound(const Type& type, const std::optional<std::string>& bytes) {
  if (!bytes) return iceberg::Null();
  // The file may have been written after a promotion that the predicate's schema predates.
  Type widest = type;
  if (type.id == TypeId::kInt) widest.id = TypeId::kLong;
  if (type.id == TypeId::kFloat) widest.id = TypeId::kDouble;
  Literal bound = iceberg::FromBytes(widest, *bytes).value_or(iceberg::Null());
  if (iceberg::IsNan(bound)) return iceberg::Null();
  return bound;
}

bool IsSingle(const ValueSet& set) {
  return !IsNull(set.lower) && Compare(set.lower, set.upper) == 0;
}

// Truncates a string bound to the length of `prefix`.
Literal TruncateToPrefix(const Literal& bound, const Literal& prefix) {
  const auto* text = std::get_if<std::string>(&bound);
  if (text == nullptr) return iceberg::Null();
  return text->substr(0, std::get<std::string>(prefix).size());
}

// Whether a value that is neither NULL nor NaN might meet the condition.
bool OthersMightMeet(const ValueSet& set, Op op, const std::vector<Literal>& values) {
  switch (op) {
    case Op::kIn: {
      const auto first = std::ranges::partition_point(
          values, [&](const Literal& value) { return !MightBeAtMost(set.lower, value); });
      return first != values.end() && MightBeAtMost(*first, set.upper);
    }
    case Op::kNotIn:
      return !IsSingle(set) || !std::ranges::binary_search(values, set.lower, Precedes);
    case Op::kLt:
      return MightBeBelow(set.lower, values.back());
    case Op::kLtEq:
      return MightBeAtMost(set.lower, values.back());
    case Op::kGt:
      return MightBeBelow(values.front(), set.upper);
    case Op::kGtEq:
      return MightBeAtMost(values.front(), set.upper);
    case Op::kStartsWith:
      return MightBeAtMost(TruncateToPrefix(set.lower, values[0]), values[0]) &&
             MightBeAtMost(values[0], TruncateToPrefix(set.upper, values[0]));
    case Op::kNotStartsWith:
      return TruncateToPrefix(set.lower, values[0]) != values[0] ||
             TruncateToPrefix(set.upper, values[0]) != values[0];
    case Op::kNotNull:
    case Op::kNotNan:
      return true;
    case Op::kIsNull:
    case Op::kIsNan:
      break;
  }
  return false;
}

// Whether NULL satisfies `op`. As in Iceberg, the negative operators hold for NULL.
bool NullMeets(Op op) {
  return op == Op::kIsNull || op == Op::kNotIn || op == Op::kNotStartsWith || op == Op::kNotNan;
}

// Whether NaN satisfies `op`. Engines rank NaN above every number.
bool NanMeets(Op op) {
  return op == Op::kIsNan || op == Op::kNotIn || op == Op::kGt || op == Op::kGtEq ||
         op == Op::kNotNull;
}

}  // namespace

Condition::Condition(Op op, std::vector<Literal> values, bool or_nan)
    : op_(op), values_(std::move(values)), or_nan_(or_nan) {
  std::ranges::sort(values_, Precedes);
}

ValueSet ValueSet::Only(const Literal& value) {
  if (IsNull(value) || iceberg::IsNan(value)) {
    return {.nulls = IsNull(value), .nans = !IsNull(value), .others = false};
  }
  return {.nulls = false, .nans = false, .lower = value, .upper = value};
}

ValueSet ValueSet::FromStats(const Type& type, const iceberg::ColumnStats* stats) {
  ValueSet set{.nans = type.is_floating()};
  if (stats == nullptr || !type.is_comparable()) return set;
  set.nulls = stats->null_count != 0;
  set.nans &= stats->nan_count != 0;
  if (const int64_t values = stats->value_count.value_or(0); values > 0) {
    const int64_t not_null = values - std::clamp<int64_t>(stats->null_count.value_or(0), 0, values);
    set.nans &= not_null > 0;
    set.others = not_null != (set.nans ? stats->nan_count.value_or(0) : 0);
  }
  // Writers disagree on the order of UUIDs, so their bounds count only if they are one value.
  if (type.id == TypeId::kUuid && stats->lower_bound != stats->upper_bound) return set;
  set.lower = DecodeBound(type, stats->lower_bound);
  set.upper = DecodeBound(type, stats->upper_bound);
  return set;
}

ValueSet ValueSet::Transformed(const iceberg::Transform& transform, const Type& source) const {
  using Kind = iceberg::Transform::Kind;
  if (transform.kind() == Kind::kIdentity) return *this;
  if (transform.kind() == Kind::kVoid) return {};
  ValueSet result{.nulls = nulls, .nans = false, .others = others};
  if (transform.preserves_order() || IsSingle(*this)) {
    result.lower = transform.Apply(source, lower).value_or(iceberg::Null());
    result.upper = transform.Apply(source, upper).value_or(iceberg::Null());
  }
  return result;
}

bool ValueSet::MightMeet(const Condition& condition) const {
  const Op op = condition.op();
  return (nulls && NullMeets(op)) || (nans && (NanMeets(op) || condition.or_nan())) ||
         (others && OthersMightMeet(*this, op, condition.values()));
}

bool ValueSet::MightOverlap(const ValueSet& other) const {
  return (nulls && other.nulls) || (nans && other.nans) ||
         (others && other.others && MightBeAtMost(lower, other.upper) &&
          MightBeAtMost(other.lower, upper));
}

}  // namespace firn::conflict
