#include "server/catalog/pipeline.h"

#include <exception>
#include <vector>

#include "absl/synchronization/notification.h"
#include "util/status.h"

namespace firn::catalog {
namespace {

// Past this, a larger batch saves no time and only keeps its first members waiting.
constexpr size_t kMaxGroupBytes = size_t{4} << 20;

// An exception, such as for want of memory, must fail one step and not strand the queue.
absl::Status RunStep(Pipeline::Step step, Transaction& transaction) {
  try {
    return step(transaction);
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

struct Pipeline::Waiter {
  Step step;
  absl::Status result;
  bool leads = false;
  absl::Notification woken;  // When it has its result, or must lead.
};

absl::Status Pipeline::Run(Step step) {
  Waiter self{step};
  std::unique_lock lock(mutex_);
  queue_.push_back(&self);
  if (queue_.size() > 1) {
    lock.unlock();
    self.woken.WaitForNotification();
    if (!self.leads) return self.result;
    lock.lock();
  }
  std::vector<Waiter*> group(queue_.begin(), queue_.end());
  lock.unlock();

  group.resize(RunGroup(group));

  lock.lock();
  queue_.erase(queue_.begin(), queue_.begin() + std::ssize(group));
  Waiter* successor = queue_.empty() ? nullptr : queue_.front();
  lock.unlock();
  if (successor != nullptr) {
    successor->leads = true;
    successor->woken.Notify();
  }
  for (Waiter* follower : std::span(group).subspan(1)) follower->woken.Notify();
  return self.result;
}

size_t Pipeline::RunGroup(std::span<Waiter* const> waiting) noexcept {
  while (true) {
    Transaction transaction(store_);
    size_t count = 0;
    for (Waiter* waiter : waiting) {
      waiter->result = RunStep(waiter->step, transaction);
      waiter->result.ok() ? transaction.Keep() : transaction.Undo();
      ++count;
      // A later step would not see what a range delete removes.
      if (transaction.written_bytes() >= kMaxGroupBytes || !transaction.batch().cleared.empty()) {
        break;
      }
    }
    const absl::Status written = store_.Write(transaction.batch());
    if (absl::IsAborted(written)) continue;
    if (!written.ok()) {
      // Refusals too, as they were judged against writes that may be lost.
      for (Waiter* waiter : waiting.first(count)) {
        waiter->result = absl::UnavailableError(written.message());
      }
    }
    return count;
  }
}

}  // namespace firn::catalog
