#include "server/warehouse/write_behind.h"

namespace firn::warehouse {

namespace {

constexpr size_t kMaxKeptBytes = size_t{8} << 20;

}  // namespace

absl::StatusOr<std::string> WriteBehind::Read(absl::string_view location, size_t max_bytes) const {
  {
    const MutexLock lock(mutex_);
    if (const auto found = kept_.find(location); found != kept_.end()) {
      return *found->second;
    }
  }
  return Forwarding::Read(location, max_bytes);
}

absl::Status WriteBehind::Write(absl::string_view location, absl::string_view contents) {
  const std::string path(location);
  const auto kept = std::make_shared<const std::string>(contents);
  {
    const MutexLock lock(mutex_);
    kept_.emplace(path, kept);
    bytes_ += kept->size();
  }
  return writes_.Add([=, this] { return Forwarding::Write(path, *kept); },
                     [=, this](absl::Status written) {
                       const MutexLock lock(mutex_);
                       if (bytes_ > kMaxKeptBytes) {
                         bytes_ -= kept->size();
                         kept_.erase(path);
                       }
                       return written;
                     });
}

}  // namespace firn::warehouse
