// One test for each row of "Might this file match?" in docs/conflicts.md.
#include "server/conflict/file_filter.h"

#include "common/iceberg/schema/literal_text.h"
#include "server/conflict/deletes.h"
#include "tests/support/testing.h"

namespace firn::conflict {
namespace {

using enum Op;
using iceberg::ColumnStats;
using iceberg::DataFile;
using iceberg::Transform;
using Texts = std::initializer_list<const char*>;

// Column 1 of a table, of one type. Values are written as text, and nullptr is NULL or absent.
class Column {
 public:
  explicit Column(const char* type) : type_(Must(iceberg::ParseTypeName(type))) {}

  Expression Is(Op op, Texts texts = {}, const char* transform = "identity") const {
    Comparison comparison{1, type_, Transform::Parse(transform), op};
    for (const char* text : texts) {
      comparison.values.push_back(Must(ParseLiteral(comparison.transform.ResultType(type_), text)));
    }
    return Expression::Of(comparison);
  }

  // A file of ten rows.
  DataFile File(const char* lower, const char* upper, ColumnStats stats = {}) const {
    stats.field_id = 1;
    if (lower != nullptr) stats.lower_bound = ToBytes(type_, Must(ParseLiteral(type_, lower)));
    if (upper != nullptr) stats.upper_bound = ToBytes(type_, Must(ParseLiteral(type_, upper)));
    return {.record_count = 10, .columns = {stats}};
  }

  // Whether a file with no stats, in this partition, might match.
  bool InPartition(const char* name, const char* value, const Expression& predicate) const {
    const Transform transform = Transform::Parse(name);
    const iceberg::Type type =
        transform.kind() == Transform::Kind::kUnknown ? type_ : transform.ResultType(type_);
    DataFile file{.partition = {iceberg::Null()}, .record_count = 10};
    if (value != nullptr) file.partition[0] = Must(ParseLiteral(type, value));
    return FileFilter(predicate, {{0, {{1, 1000, "p", transform}}}}).MightMatch(file);
  }

 private:
  iceberg::Type type_;
};

bool Might(const DataFile& file, const Expression& predicate) {
  return FileFilter(predicate, {}).MightMatch(file);
}

const ColumnStats kClean{.value_count = 10, .null_count = 0, .nan_count = 0};

class FileFilterTest : public testing::Test {
 protected:
  const Column id_{"long"};
  const Column real_{"double"};
  const Column text_{"string"};
};

TEST_F(FileFilterTest, MissingStats) {
  for (const Op op : {kIn, kNotIn, kLt, kGt}) {
    EXPECT_TRUE(Might({.record_count = 1}, id_.Is(op, {"5"})));
  }
  EXPECT_TRUE(Might(id_.File(nullptr, nullptr, {.null_count = 10}), id_.Is(kNotNull)));
  EXPECT_FALSE(Might(id_.File("10", nullptr), id_.Is(kLt, {"10"})));
  EXPECT_TRUE(Might(id_.File("10", nullptr), id_.Is(kIn, {"999"})));
  EXPECT_FALSE(Might(id_.File(nullptr, "10"), id_.Is(kGt, {"10"})));
  EXPECT_FALSE(Might({.record_count = 0}, Expression::Constant(true)));
}

TEST_F(FileFilterTest, Null) {
  const DataFile nulls = text_.File(nullptr, nullptr, {.value_count = 10, .null_count = 10});
  for (const Op op : {kIn, kLt, kLtEq, kGt, kGtEq, kStartsWith}) {
    EXPECT_FALSE(Might(nulls, text_.Is(op, {"a"})));
  }
  for (const Op op : {kNotIn, kNotStartsWith}) EXPECT_TRUE(Might(nulls, text_.Is(op, {"a"})));
  EXPECT_FALSE(Might(nulls, text_.Is(kNotNull)));
  EXPECT_TRUE(Might(text_.File("a", "b"), text_.Is(kIsNull)));
  EXPECT_FALSE(Might(text_.File("a", "b", kClean), text_.Is(kIsNull)));
}

TEST_F(FileFilterTest, Nan) {
  for (const Op op : {kGt, kGtEq}) {
    EXPECT_TRUE(Might(real_.File("1", "2"), real_.Is(op, {"5"})));
    EXPECT_FALSE(Might(real_.File("1", "2", kClean), real_.Is(op, {"5"})));
  }
  EXPECT_TRUE(Might(real_.File("1", "1", {.null_count = 0}), real_.Is(kNotIn, {"1"})));
  EXPECT_FALSE(Might(real_.File("1", "2"), real_.Is(kLt, {"0"})));
  EXPECT_TRUE(Might(real_.File("nan", "2", kClean), real_.Is(kLt, {"0"})));
  EXPECT_FALSE(Might(real_.File("1", "2", kClean), real_.Is(kIsNan)));
  EXPECT_FALSE(
      Might(real_.File(nullptr, nullptr, {.value_count = 10, .null_count = 0, .nan_count = 10}),
            real_.Is(kNotNan)));
}

TEST_F(FileFilterTest, NegativeZero) {
  const DataFile negative = real_.File("-0", "-0", kClean);
  const DataFile positive = real_.File("0", "0", kClean);
  for (const Op op : {kIn, kNotIn, kLt, kGtEq}) EXPECT_TRUE(Might(negative, real_.Is(op, {"0"})));
  for (const Op op : {kIn, kNotIn, kGt, kLtEq}) EXPECT_TRUE(Might(positive, real_.Is(op, {"-0"})));
  EXPECT_FALSE(Might(negative, real_.Is(kGt, {"0"})));
  EXPECT_TRUE(real_.InPartition("identity", "-0", real_.Is(kIn, {"0"})));
}

TEST_F(FileFilterTest, Not) {
  const DataFile file = id_.File("1", "10", kClean);
  EXPECT_TRUE(Might(file, Expression::Not(id_.Is(kIn, {"5"}))));
  EXPECT_FALSE(Might(file, Expression::Not(id_.Is(kLtEq, {"10"}))));
  EXPECT_FALSE(
      Might(file, Expression::Not(Expression::AnyOf({id_.Is(kIn, {"5"}), id_.Is(kGt, {"0"})}))));
  EXPECT_TRUE(
      Might(file, Expression::Not(Expression::AllOf({id_.Is(kIn, {"5"}), id_.Is(kGt, {"0"})}))));
  const Expression not_above = Expression::Not(real_.Is(kGt, {"0"}));
  EXPECT_TRUE(Might(real_.File("1", "2"), not_above));
  EXPECT_FALSE(Might(real_.File("1", "2", kClean), not_above));
  EXPECT_TRUE(Might(real_.File("-2", "-1"), Expression::Not(not_above)));
}

TEST_F(FileFilterTest, NotEqualAndNotIn) {
  EXPECT_FALSE(Might(id_.File("5", "5", kClean), id_.Is(kNotIn, {"7", "5"})));
  EXPECT_TRUE(Might(id_.File("5", "5"), id_.Is(kNotIn, {"5"})));
  EXPECT_TRUE(Might(id_.File("5", "6", kClean), id_.Is(kNotIn, {"5", "6"})));
}

TEST_F(FileFilterTest, In) {
  EXPECT_FALSE(Might(id_.File("31", "40"), id_.Is(kIn, {"50", "5"})));
  EXPECT_TRUE(Might(id_.File("31", "40"), id_.Is(kIn, {"50", "40", "5"})));
  EXPECT_FALSE(Might({.record_count = 1}, id_.Is(kIn)));
  EXPECT_TRUE(Might(id_.File("5", "5", kClean), id_.Is(kNotIn)));
}

TEST_F(FileFilterTest, Strings) {
  EXPECT_TRUE(Might(text_.File("abc", "abd"), text_.Is(kIn, {"abcdef"})));
  EXPECT_TRUE(Might(text_.File("abc", nullptr), text_.Is(kGt, {"zzz"})));
  EXPECT_FALSE(Might(text_.File("a", "z"), text_.Is(kIn, {"é"})));
  EXPECT_TRUE(Might(text_.File("abc", "abd"), text_.Is(kStartsWith, {"ab"})));
  EXPECT_TRUE(Might(text_.File("ab", "ac"), text_.Is(kStartsWith, {"abzz"})));
  EXPECT_FALSE(Might(text_.File("abc", "abd"), text_.Is(kStartsWith, {"ac"})));
  EXPECT_FALSE(Might(text_.File("abc", "abd", kClean), text_.Is(kNotStartsWith, {"ab"})));
  EXPECT_TRUE(Might(text_.File("abc", "ac", kClean), text_.Is(kNotStartsWith, {"ab"})));
}

TEST_F(FileFilterTest, PromotedTypes) {
  const Column narrow("int");
  EXPECT_TRUE(Might(narrow.File("-5", "5"), id_.Is(kIn, {"-1"})));
  EXPECT_FALSE(Might(narrow.File("-5", "5"), id_.Is(kIn, {"4294967297"})));
  EXPECT_TRUE(Might(narrow.File("1", "5"), narrow.Is(kLt, {"4294967296"})));
  EXPECT_FALSE(Might(id_.File("4294967296", "4294967297"), narrow.Is(kIn, {"1"})));
  const Column single("float");
  EXPECT_TRUE(Might(single.File("0.1", "0.1", kClean), real_.Is(kGt, {"0.1"})));
  for (const Op op : {kGt, kIn}) {
    EXPECT_TRUE(Might(single.File("0.1", "0.1", kClean), single.Is(op, {"0.1"})));
  }
  const DataFile days = Column("date").File("2024-01-01", "2024-01-02");
  EXPECT_FALSE(Might(days, Column("timestamp").Is(kGt, {"2024-01-02T00:00"})));
}

TEST_F(FileFilterTest, Decimals) {
  const Column price("decimal(20,2)");
  const DataFile file = price.File("-1.28", "100000000000.00");
  EXPECT_TRUE(Might(file, price.Is(kIn, {"-1.2800"})));
  EXPECT_FALSE(Might(file, price.Is(kLt, {"-1.28"})));
  EXPECT_FALSE(Might(file, price.Is(kGt, {"1e11"})));
  EXPECT_THROW(price.Is(kIn, {"0.001"}), std::runtime_error);
}

TEST_F(FileFilterTest, Uuid) {
  constexpr char kLow[] = "00000000-0000-0000-0000-000000000001";
  constexpr char kHigh[] = "f79c3e09-677c-4bbd-a479-3f349cb785e7";
  const Column key("uuid");
  EXPECT_FALSE(Might(key.File(kLow, kLow, kClean), key.Is(kIn, {kHigh})));
  EXPECT_TRUE(Might(key.File(kHigh, kHigh, kClean), key.Is(kLt, {kLow})));
  EXPECT_TRUE(
      Might(key.File(kLow, "00000000-0000-0000-0000-000000000002", kClean), key.Is(kIn, {kHigh})));
  EXPECT_TRUE(key.InPartition("identity", kHigh, key.Is(kLt, {kLow})));
  EXPECT_FALSE(key.InPartition("identity", kHigh, key.Is(kIn, {kLow})));
  EXPECT_TRUE(key.InPartition("bucket[100]", "40", key.Is(kIn, {kHigh})));
  EXPECT_FALSE(key.InPartition("bucket[100]", "41", key.Is(kIn, {kHigh})));
}

TEST_F(FileFilterTest, Transforms) {
  EXPECT_FALSE(id_.InPartition("identity", "5", id_.Is(kNotIn, {"5"})));
  EXPECT_FALSE(id_.InPartition("bucket[100]", "78", id_.Is(kIn, {"34"})));
  EXPECT_TRUE(id_.InPartition("bucket[100]", "79", id_.Is(kNotIn, {"34"})));
  EXPECT_TRUE(id_.InPartition("bucket[100]", "79", id_.Is(kLt, {"0"})));
  EXPECT_FALSE(id_.InPartition("bucket[100]", "79", id_.Is(kIsNull)));
  EXPECT_FALSE(id_.InPartition("bucket[100]", nullptr, id_.Is(kGt, {"0"})));

  EXPECT_FALSE(id_.InPartition("truncate[10]", "10", id_.Is(kLt, {"10"})));
  EXPECT_FALSE(id_.InPartition("truncate[10]", "10", id_.Is(kGt, {"19"})));
  EXPECT_TRUE(id_.InPartition("truncate[10]", "10", id_.Is(kNotIn, {"10"})));
  EXPECT_TRUE(id_.InPartition("truncate[10]", "-10", id_.Is(kIn, {"-1"})));
  EXPECT_TRUE(id_.InPartition("truncate[10]", "0", id_.Is(kGt, {"-9223372036854775808"})));
  EXPECT_TRUE(id_.InPartition("truncate[10]", "2147483646", id_.Is(kLt, {"0"})));  // Wrapped round.
  EXPECT_TRUE(text_.InPartition("truncate[2]", "ab", text_.Is(kGt, {"abc"})));
  EXPECT_FALSE(text_.InPartition("truncate[2]", "ac", text_.Is(kStartsWith, {"abc"})));

  const Column time("timestamp");
  EXPECT_FALSE(time.InPartition("day", "2024-01-02", time.Is(kLt, {"2024-01-02T00:00"})));
  EXPECT_TRUE(time.InPartition("hour", "-1", time.Is(kGt, {"1969-12-31T23:30"})));
  EXPECT_TRUE(id_.InPartition("void", nullptr, id_.Is(kIn, {"5"})));
  EXPECT_TRUE(id_.InPartition("zorder", "1", id_.Is(kIsNull)));
}

TEST_F(FileFilterTest, ATransformInThePredicate) {
  EXPECT_FALSE(id_.InPartition("bucket[100]", "78", id_.Is(kIn, {"79"}, "bucket[100]")));
  EXPECT_TRUE(id_.InPartition("bucket[50]", "29", id_.Is(kIn, {"79"}, "bucket[100]")));
  EXPECT_FALSE(id_.InPartition("identity", "34", id_.Is(kNotIn, {"79"}, "bucket[100]")));
  EXPECT_FALSE(Might(id_.File("11", "19"), id_.Is(kGt, {"10"}, "truncate[10]")));
}

TEST_F(FileFilterTest, SpecEvolution) {
  const FileFilter filter(
      id_.Is(kIn, {"34"}),
      {{0, {{2, 1000, "other"}}},
       {1, {{2, 1000, "other"}, {1, 1001, "b", Transform::Parse("bucket[100]")}}},
       {2, {{1, 1002, "other"}}}});
  EXPECT_TRUE(filter.MightMatch(0, {int64_t{79}}));
  EXPECT_TRUE(filter.MightMatch(1, {int64_t{0}, int64_t{79}}));
  EXPECT_FALSE(filter.MightMatch(1, {int64_t{79}, int64_t{0}}));
  EXPECT_FALSE(filter.MightMatch(2, {int64_t{79}}));
}

TEST_F(FileFilterTest, DeleteFiles) {
  DataFile deletes = id_.File("1", "2");
  deletes.content = iceberg::Content::kEqualityDeletes;
  deletes.equality_ids = {1};
  EXPECT_FALSE(Might(deletes, id_.Is(kIn, {"5"})));
  deletes.equality_ids = {2};
  EXPECT_TRUE(Might(deletes, id_.Is(kIn, {"5"})));

  const DataFile positions{
      .content = iceberg::Content::kPositionDeletes,
      .columns = {
          {.field_id = iceberg::kDeletedPathFieldId, .lower_bound = "A", .upper_bound = "A"}}};
  const iceberg::TableDefinition table;
  DeleteSet set(table);
  set.Add(positions);
  EXPECT_THAT(set.ApplyingTo({.path = "A"}), testing::ElementsAre(&positions));
  EXPECT_THAT(set.ApplyingTo({.path = "B"}), testing::IsEmpty());
}

}  // namespace
}  // namespace firn::conflict
