// The bitmaps of deletion vectors, whole vectors, and rewrites' maps.
#include "common/iceberg/vectors/puffin.h"
#include "server/conflict/row_map.h"
#include "tests/fuzz/fuzz.h"

namespace firn::fuzz {
namespace {

using iceberg::Positions;

void UseBitmap(const Positions& positions) {
  Positions some;
  some.AddRange(100, 70'000);
  Positions both = positions;
  both.Add(some);
  FIRN_CHECK((both.size() < positions.size() + some.size()) == positions.Overlaps(some));
  both.Remove(positions);
  FIRN_CHECK(!both.Overlaps(positions));

  const auto [vector, contents] = WriteVector("/v", {.path = "/a"}, positions);
  FIRN_CHECK(ReadVector(contents, vector).value_or(Positions()).size() == positions.size());
}

void UseMap(const v1::RowMap& message) {
  const absl::StatusOr<conflict::RowMap> map = conflict::RowMap::Read(message);
  if (!map.ok()) return;
  conflict::RowMap::ByOutput moved;
  Positions some;
  some.AddRange(0, 100);
  for (const std::string& input : message.inputs()) map->Move(input, some, moved);
}

}  // namespace

void Fuzz(absl::string_view input) {
  if (const absl::StatusOr<Positions> positions = Positions::Parse(input); positions.ok()) {
    UseBitmap(*positions);
  }
  iceberg::ReadVector(input, {.content_offset = 0, .content_size_bytes = std::ssize(input)})
      .IgnoreError();
  if (v1::RowMap map; map.ParseFromArray(input.data(), static_cast<int>(input.size()))) UseMap(map);
}

}  // namespace firn::fuzz
