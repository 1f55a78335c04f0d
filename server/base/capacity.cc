#include "server/base/capacity.h"

#include "util/status.h"

namespace firn {
namespace {

absl::Status Overloaded(const char* cause) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server is overloaded: ", cause, "; nothing was done, so try again"));
}

}  // namespace

bool Capacity::Pool::Take(size_t party) {
  const auto found = held.find(party);
  if ((found == held.end() ? 0 : found->second) >= free) return false;
  --free;
  if (party != kAnyone) ++held[party];
  return true;
}

void Capacity::Pool::Return(size_t party) {
  ++free;
  if (party != kAnyone && --held[party] == 0) held.erase(party);
}

Capacity::Share::~Share() {
  if (!caller_ && !target_ && bytes_ == 0) return;
  const std::scoped_lock lock(capacity_.mutex_);
  capacity_.free_bytes_ += bytes_;
  if (caller_) capacity_.callers_.Return(*caller_);
  if (target_) capacity_.targets_.Return(*target_);
}

absl::Status Capacity::Share::TakeCall(size_t caller) {
  const std::scoped_lock lock(capacity_.mutex_);
  if (!capacity_.callers_.Take(caller)) return Overloaded("too many calls are under way");
  caller_ = caller;
  return absl::OkStatus();
}

absl::Status Capacity::Share::Aim(size_t target) {
  const std::scoped_lock lock(capacity_.mutex_);
  if (!capacity_.targets_.Take(target)) {
    return Overloaded("too many calls like this one are under way");
  }
  target_ = target;
  return absl::OkStatus();
}

absl::Status Capacity::Share::TakeMemory(size_t bytes) {
  if (bytes <= kUncountedBytes || bytes <= bytes_) return absl::OkStatus();
  if (bytes > capacity_.max_bytes_ / 2) {
    return Invalid("the request is too large: it would take ", bytes >> 20,
                   " MiB of memory, and --max-request-memory leaves ", capacity_.max_bytes_ >> 21,
                   " MiB for one");
  }
  const std::scoped_lock lock(capacity_.mutex_);
  const size_t available = capacity_.free_bytes_ + bytes_;
  if (bytes > available / 2) return Overloaded("large requests have taken its memory");
  capacity_.free_bytes_ = available - bytes;
  bytes_ = bytes;
  return absl::OkStatus();
}

}  // namespace firn
