#pragma once

#include <atomic>

#include "server/base/clock.h"

namespace firn {

// A clock that moves only when the test says.
class SetClock final : public Clock {
 public:
  absl::Time Now() const override { return absl::FromUnixMillis(now_ms_); }
  absl::Duration Uptime() const override { return absl::Milliseconds(uptime_ms_.load()); }

  void Move(absl::Duration by) {
    Elapse(by);
    Jump(by);
  }

  // Lets time pass, while the time of day stands still.
  void Elapse(absl::Duration by) { uptime_ms_ += absl::ToInt64Milliseconds(by); }
  // Sets the time of day, while no time passes.
  void Jump(absl::Duration by) { now_ms_ += absl::ToInt64Milliseconds(by); }

 private:
  std::atomic<int64_t> now_ms_ = 1'700'000'000'000;
  std::atomic<int64_t> uptime_ms_ = 0;
};

}  // namespace firn
