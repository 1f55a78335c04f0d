// The time of day, which tests can replace.
#pragma once

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace firn {

class Clock {
 public:
  virtual ~Clock() = default;
  // Thread-safe. May jump either way.
  virtual absl::Time Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  absl::Time Now() const override { return absl::Now(); }
};

}  // namespace firn
