#pragma once

#include <deque>
#include <mutex>
#include <span>

#include "absl/functional/function_ref.h"
#include "server/catalog/transaction.h"
#include "server/store/store.h"

namespace firn::catalog {

// The one way to write to the store. Steps that wait together run in order, each seeing the writes
// of those before it, and share one batch and one sync. Thread-safe.
class Pipeline {
 public:
  // Decides what to write. It holds up every other writer, so it must not touch the warehouse.
  // It runs on any thread, and again if another replica wrote first.
  using Step = absl::FunctionRef<absl::Status(Transaction&)>;

  explicit Pipeline(store::Store& store) : store_(store) {}

  // Returns once all that the step saw and wrote is durable.
  //   OK:           its writes are stored.
  //   UNAVAILABLE:  they may or may not be.
  //   Other:        the step's own failure; it wrote nothing.
  absl::Status Run(Step step);

 private:
  struct Waiter;

  // Runs one batch's worth of `waiting`, and returns how many that was.
  size_t RunGroup(std::span<Waiter* const> waiting) noexcept;

  store::Store& store_;
  std::mutex mutex_;
  std::deque<Waiter*> queue_;  // The first leads, and runs the steps of the others too.
};

// Whether a step whose Run returned `status` may have been stored, so that its files must stay.
inline bool MayHaveLanded(const absl::Status& status) {
  return status.ok() || absl::IsUnavailable(status);
}

}  // namespace firn::catalog
