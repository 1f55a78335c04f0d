#include "common/iceberg/vectors/positions.h"

#include <bit>
#include <cstring>

#include <roaring/roaring.h>

#include "absl/strings/strip.h"
#include "common/util/status.h"

namespace firn::iceberg {
namespace {

static_assert(std::endian::native == std::endian::little);

// The format has a count of 32-bit bitmaps, and the high bits of its positions before each.
constexpr absl::string_view kNoBitmap("\0\0\0\0\0\0\0\0", 8);
constexpr absl::string_view kOneBitmapFromZero("\1\0\0\0\0\0\0\0\0\0\0\0", 12);

// CRoaring 0.2 takes a bitmap's count of containers for a signed number, and trusts a negative one.
bool HasPlausibleCount(absl::string_view bitmap) {
  struct {
    uint32_t cookie;
    uint32_t count;
  } start{};
  if (bitmap.size() < sizeof(start)) return false;
  std::memcpy(&start, bitmap.data(), sizeof(start));
  return start.cookie != SERIAL_COOKIE_NO_RUNCONTAINER || start.count <= (1U << 16);
}

// Visits until `visit` returns false. Returns whether it reached the end.
bool Iterate(const roaring_bitmap_t& bitmap, absl::FunctionRef<bool(uint32_t)> visit) {
  const auto call = [](uint32_t value, void* visitor) {
    return (*static_cast<decltype(visit)*>(visitor))(value);
  };
  return roaring_iterate(&bitmap, call, &visit);
}

}  // namespace

void Positions::Free::operator()(roaring_bitmap_s* bitmap) const { roaring_bitmap_free(bitmap); }

Positions::Positions() : bitmap_(roaring_bitmap_create()) { FIRN_CHECK(bitmap_ != nullptr); }

// CRoaring 0.2 reads no byte out of bounds, but does not check what it has read, and its set
// operations overrun memory on a bitmap that is out of order or miscounted. Only iterating is safe.
// So the positions are checked one by one, and copied into a new bitmap.
absl::StatusOr<Positions> Positions::Parse(absl::string_view bytes) {
  Positions positions;
  if (bytes == kNoBitmap) return positions;
  if (!absl::ConsumePrefix(&bytes, kOneBitmapFromZero)) {
    return Invalid("its bitmap is damaged, or has a position above ", kEnd - 1);
  }
  const bool is_whole = HasPlausibleCount(bytes) && roaring_bitmap_portable_deserialize_size(
                                                        bytes.data(), bytes.size()) == bytes.size();
  const Bitmap unchecked(
      is_whole ? roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()) : nullptr);
  if (unchecked == nullptr) return Invalid("its bitmap is damaged");

  int64_t count = 0;
  int64_t first = 0;  // The positions from `first` up to `end` have yet to be copied.
  int64_t end = 0;
  const bool ascends = Iterate(*unchecked, [&](int64_t position) {
    if (position < end || ++count > kMaxParsed) return false;
    if (position > end) {
      positions.AddRange(first, end - first);
      first = position;
    }
    end = position + 1;
    return true;
  });
  if (count > kMaxParsed) return Invalid("it has over ", kMaxParsed, " positions");
  if (!ascends) return Invalid("its bitmap is out of order");
  positions.AddRange(first, end - first);
  return positions;
}

std::string Positions::Serialize() const {
  if (size() == 0) return std::string(kNoBitmap);
  const Bitmap small(roaring_bitmap_copy(bitmap_.get()));
  roaring_bitmap_run_optimize(small.get());
  std::string bytes(kOneBitmapFromZero);
  bytes.resize(bytes.size() + roaring_bitmap_portable_size_in_bytes(small.get()));
  roaring_bitmap_portable_serialize(small.get(), &bytes[kOneBitmapFromZero.size()]);
  return bytes;
}

void Positions::Add(int64_t position) {
  FIRN_CHECK(position >= 0 && position < kEnd);
  roaring_bitmap_add(bitmap_.get(), static_cast<uint32_t>(position));
}

void Positions::AddRange(int64_t first, int64_t count) {
  FIRN_CHECK(first >= 0 && count >= 0 && count <= kEnd - first);
  constexpr int64_t kShortRange = 8;  // Adding a range has a high fixed cost.
  if (count > kShortRange) {
    roaring_bitmap_add_range(bitmap_.get(), first, first + count);
    return;
  }
  for (int64_t i = 0; i < count; ++i) Add(first + i);
}

void Positions::Add(const Positions& other) {
  bitmap_.reset(roaring_bitmap_or(bitmap_.get(), other.bitmap_.get()));
}

void Positions::Remove(const Positions& other) {
  bitmap_.reset(roaring_bitmap_andnot(bitmap_.get(), other.bitmap_.get()));
}

int64_t Positions::size() const {
  return static_cast<int64_t>(roaring_bitmap_get_cardinality(bitmap_.get()));
}

bool Positions::Overlaps(const Positions& other) const {
  return roaring_bitmap_and_cardinality(bitmap_.get(), other.bitmap_.get()) > 0;
}

void Positions::ForEach(absl::FunctionRef<void(int64_t)> visit) const {
  Iterate(*bitmap_, [&](uint32_t position) {
    visit(position);
    return true;
  });
}

}  // namespace firn::iceberg
