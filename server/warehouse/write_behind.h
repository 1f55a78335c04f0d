#pragma once

#include <memory>

#include "absl/container/flat_hash_map.h"
#include "server/base/mutex.h"
#include "server/base/threads/parallel.h"
#include "server/warehouse/forwarding.h"

namespace firn::warehouse {

// Runs several writes at once, in the background. So a Write may report the failure of an earlier
// one, and no write is certain until Flush returns OK. Read answers from memory for the writes that
// are still under way, and for a few MiB of those that are done. Only one thread may write.
class WriteBehind final : public Forwarding {
 public:
  explicit WriteBehind(Warehouse& real) : Forwarding(real), writes_(real.parallelism()) {}

  absl::StatusOr<std::string> Read(absl::string_view location, size_t max_bytes) const override;
  absl::Status Write(absl::string_view location, absl::string_view contents) override;

  absl::Status Flush() { return writes_.Finish(); }

 private:
  mutable Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<const std::string>> kept_
      ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  ParallelJobs<absl::Status> writes_;
};

}  // namespace firn::warehouse
