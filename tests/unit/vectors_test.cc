// Deletion vectors, and the maps that move them.
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/iceberg/vectors/puffin.h"
#include "server/conflict/row_map.h"
#include "tests/support/testing.h"

namespace firn {
namespace {

using iceberg::Positions;
using testing::ElementsAre;
using testing::HasSubstr;

std::set<int64_t> ToSet(const Positions& positions) {
  std::set<int64_t> all;
  positions.ForEach([&](int64_t position) { all.insert(position); });
  return all;
}

Positions Of(std::initializer_list<int64_t> all) {
  Positions positions;
  for (const int64_t position : all) positions.Add(position);
  return positions;
}

TEST(PositionsTest, AgreesWithASetThroughAFile) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20; ++round) {
    Positions positions;
    std::set<int64_t> expected;
    for (int i = 0; i < round * 20; ++i) {
      const int64_t first = (round % 2 == 0 ? 0 : Positions::kEnd - 200'100) + (random() % 200'000);
      const int64_t count = random() % (i % 3 == 0 ? 100 : 2);
      positions.AddRange(first, count);
      for (int64_t j = 0; j < count; ++j) expected.insert(first + j);
    }
    const auto [vector, contents] = WriteVector("/v", {.path = "/a"}, positions);
    EXPECT_EQ(ToSet(Must(ReadVector(contents, vector))), expected);
  }
}

TEST(PositionsTest, RefusesABitmapThatIsCutShortOrOutOfOrder) {
  std::string bytes = Of({1, 500, 70'000}).Serialize();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(Positions::Parse(bytes.substr(0, size)).ok()) << size;
  }
  std::swap_ranges(bytes.end() - 6, bytes.end() - 4, bytes.end() - 4);
  EXPECT_THAT(Positions::Parse(bytes).status().ToString(), HasSubstr("out of order"));
}

TEST(PositionsTest, RefusesAFewBytesThatStandForTooMany) {
  Positions all;
  all.AddRange(0, Positions::kEnd);
  EXPECT_THAT(Positions::Parse(all.Serialize()).status().ToString(), HasSubstr("has over"));
}

TEST(PuffinTest, RefusesAVectorWithAnyByteChanged) {
  const auto [vector, contents] = WriteVector("/v", {.path = "/a"}, Of({1, 5}));
  for (int64_t i = 0; i < vector.content_size_bytes; ++i) {
    std::string damaged = contents;
    ++damaged[vector.content_offset.value_or(0) + i];
    EXPECT_FALSE(ReadVector(damaged, vector).ok()) << i;
  }
}

TEST(RowMapTest, MovesPositionsAcrossRunsAndOutputs) {
  // X has the rows 4 and 5 of A, and then its row 0. Y has its row 2. Rows 1 and 3 are left out.
  v1::RowMap message;
  message.add_inputs("A");
  const auto add_run = [&](int output, int64_t position, int64_t length) {
    message.mutable_outputs(output)->add_run_inputs(0);
    message.mutable_outputs(output)->add_run_positions(position);
    message.mutable_outputs(output)->add_run_lengths(length);
  };
  message.add_outputs()->set_path("X");
  message.add_outputs()->set_path("Y");
  add_run(0, 4, 2);
  add_run(0, 0, 1);
  add_run(1, 2, 1);
  const conflict::RowMap map = Must(conflict::RowMap::Read(message));

  conflict::RowMap::ByOutput moved;
  EXPECT_TRUE(map.Move("A", Of({0, 2, 5}), moved));
  EXPECT_THAT(ToSet(moved["X"]), ElementsAre(1, 2));
  EXPECT_THAT(ToSet(moved["Y"]), ElementsAre(0));
  EXPECT_FALSE(map.Move("A", Of({3}), moved));
  EXPECT_FALSE(map.Move("A", Of({6}), moved));
}

}  // namespace
}  // namespace firn
