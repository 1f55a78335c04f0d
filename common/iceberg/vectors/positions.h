#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct roaring_bitmap_s;  // NOLINT(readability-identifier-naming): CRoaring's name.

namespace firn::iceberg {

// A set of row positions in one data file. Each is at least zero, and below kEnd.
class Positions {
 public:
  static constexpr int64_t kEnd = int64_t{1} << 32;
  // Parsing takes time for each position, and a few bytes can stand for billions.
  static constexpr int64_t kMaxParsed = 100'000'000;

  Positions();
  Positions(const Positions& other) : Positions() { Add(other); }
  Positions(Positions&&) = default;
  Positions& operator=(const Positions& other) { return *this = Positions(other); }
  Positions& operator=(Positions&&) = default;
  ~Positions() = default;

  // Both use Roaring's portable 64-bit format. `bytes` need not be trusted.
  static absl::StatusOr<Positions> Parse(absl::string_view bytes);
  std::string Serialize() const;

  void Add(int64_t position);
  void AddRange(int64_t first, int64_t count);
  void Add(const Positions& other);
  void Remove(const Positions& other);

  int64_t size() const;
  bool Overlaps(const Positions& other) const;
  // Visits the positions in ascending order.
  void ForEach(absl::FunctionRef<void(int64_t)> visit) const;

 private:
  struct Free {
    void operator()(roaring_bitmap_s* bitmap) const;
  };
  using Bitmap = std::unique_ptr<roaring_bitmap_s, Free>;

  Bitmap bitmap_;
};

}  // namespace firn::iceberg
