#include "server/catalog/publisher/windows.h"

#include <algorithm>

#include "server/catalog/state/table_state.h"

namespace firn::catalog {
namespace {

constexpr absl::Duration kRefillTime = absl::Milliseconds(900);
// A window takes one from the budget for each time that its changes took this much work.
constexpr int64_t kWorkPerSnapshot = int64_t{128} << 10;
// Bounds the memory and the time that one window takes to write.
constexpr int64_t kMaxWindowWork = int64_t{32} << 20;
constexpr int64_t kOwnSnapshotCount = 10;

}  // namespace

// Clamped, as a wrong clock may have put `full_at_` far ahead.
absl::Duration SnapshotBudget::TimeToRefill(absl::Time time) const {
  return std::clamp(full_at_ - time, absl::ZeroDuration(), burst_ * kRefillTime);
}

bool SnapshotBudget::HasSnapshotAt(absl::Time time) const {
  return TimeToRefill(time) <= (burst_ - 1) * kRefillTime;
}

void SnapshotBudget::Spend(Window window, int64_t work) {
  const absl::Time time = TimeOf(window.back());
  const int64_t spent = std::max<int64_t>(std::ssize(window), work / kWorkPerSnapshot);
  full_at_ = time + std::min(TimeToRefill(time) + (spent * kRefillTime), burst_ * kRefillTime);
}

bool NeedsOwnSnapshot(const records::LogEntry& commit) {
  return commit.has_snapshot() ||
         (!commit.snapshot_properties().empty() && !commit.may_share_snapshot());
}

int64_t BacklogCount(const records::LogEntry& commit) {
  return NeedsOwnSnapshot(commit) ? kOwnSnapshotCount : 1;
}

PlannedWindow PlanWindow(Window unpublished, const SnapshotBudget& budget, absl::Duration length,
                         absl::Time now) {
  // A store of format 1 has neither `work` nor `adds_file_again`, so only its appends can share a
  // snapshot.
  const auto stands_alone = [](const records::LogEntry& commit) {
    return NeedsOwnSnapshot(commit) || (commit.work() == 0 && !IsAppend(commit));
  };
  const absl::Time start = TimeOf(unpublished.front());
  if (stands_alone(unpublished.front()) || budget.HasSnapshotAt(start)) {
    return {unpublished.first(1)};
  }

  size_t count = 1;
  for (int64_t work = unpublished.front().work(); count < unpublished.size(); ++count) {
    const records::LogEntry& next = unpublished[count];
    work += next.work();
    // A file that is added again may have been removed in this window, which would list it twice.
    if (stands_alone(next) || next.adds_file_again() || TimeOf(next) >= start + length ||
        work > kMaxWindowWork) {
      break;
    }
  }
  // A window that starts well ahead of now dates from before the clock stepped back.
  const bool is_open = count == unpublished.size() && absl::AbsDuration(now - start) < length;
  return {WithoutTrailingAppends(unpublished.first(count)), is_open};
}

Window WithoutTrailingAppends(Window commits) {
  const auto last_other = std::ranges::find_if_not(commits.rbegin(), commits.rend(), IsAppend);
  return last_other == commits.rend() ? commits : commits.first(commits.rend() - last_other);
}

}  // namespace firn::catalog
