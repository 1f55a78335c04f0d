#include "firn/backoff.h"

#include <algorithm>
#include <cmath>

#include "absl/random/random.h"

namespace firn {

absl::Duration Backoff::DelayAfter(int attempt) const {
  thread_local absl::BitGen random;
  const double growth = std::ldexp(1.0, std::min(attempt - 1, 60));
  return std::min(first_delay * growth, max_delay) * absl::Uniform(random, 0.5, 1.0);
}

}  // namespace firn
