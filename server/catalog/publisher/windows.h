// Which file commits share a snapshot. Pure.
#pragma once

#include <cstdint>
#include <span>

#include "absl/time/time.h"
#include "server/catalog/state/records.pb.h"

namespace firn::catalog {

// Consecutive file commits that are published together, as one snapshot or two.
using Window = std::span<const records::LogEntry>;

// A table's allowance of snapshots for single commits. It holds `burst`, and regains a little over
// one a second. It goes by the times of the commits, so it does not matter when they are published.
class SnapshotBudget {
 public:
  // The budget after the table's published commits.
  SnapshotBudget(int64_t burst, const records::Head& head)
      : burst_(burst), full_at_(absl::FromUnixMicros(head.publishing().budget_full_micros())) {}

  // When the budget will be full again, if nothing more is spent.
  absl::Time full_at() const { return full_at_; }
  bool HasSnapshotAt(absl::Time time) const;
  // Takes one from the budget for each commit of the window, or more if writing the window's
  // changes took much `work`. The budget never goes below zero.
  void Spend(Window window, int64_t work);

 private:
  absl::Duration TimeToRefill(absl::Time time) const;

  int64_t burst_;
  absl::Time full_at_;
};

// Whether the commit needs a snapshot of its own whatever the budget, because its writer must find
// that snapshot or its summary again.
bool NeedsOwnSnapshot(const records::LogEntry& commit);

// What the commit counts for against --max-backlog.
int64_t BacklogCount(const records::LogEntry& commit);

inline bool IsAppend(const records::LogEntry& commit) {
  return commit.info().operation() == v1::OPERATION_APPEND;
}

struct PlannedWindow {
  Window commits;
  // Whether later commits could still join the window, so that publishing it now closes it early.
  bool is_open = false;
};

// The first window of the `unpublished` commits, of which there must be at least one. Within the
// `budget` that is a single commit. Otherwise it is the commits of the next `length` of time.
PlannedWindow PlanWindow(Window unpublished, const SnapshotBudget& budget, absl::Duration length,
                         absl::Time now);

// `commits` without the appends after its last other commit; all of them if all are appends. A
// window's appends are published before its other commits, and a snapshot has the sequence number
// of its last commit. So sequence numbers only rise if a window that has both ends on one of the
// others.
Window WithoutTrailingAppends(Window commits);

}  // namespace firn::catalog
