#pragma once

#include <list>
#include <memory>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "server/base/clock.h"
#include "server/base/mutex.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// Reconciling a commit takes I/O, during which the next change to one of its files can overtake it
// again. So a commit that has been overtaken twice takes a place in a queue, and later commits of
// this process to the same data files line up behind it. No other commit waits. It only decides who
// goes first. Thread-safe.
class FileQueues {
 public:
  struct Place;
  // Leaves the queue when it is destroyed.
  using Ticket = std::shared_ptr<Place>;

  // Gives `ticket` a place if it has none, and makes that one for the data files of `change` too.
  void Enter(const std::string& uuid, const conflict::Change& change, Ticket& ticket);

  // Whether a commit is ahead of `ticket`, which may be null, for a data file of `change`.
  bool IsBehind(const std::string& uuid, const conflict::Change& change, const Ticket& ticket);

  // Returns once no commit is ahead of `ticket`.
  absl::Status Await(const Ticket& ticket);

  struct Place {
    std::string uuid;
    std::set<std::string> paths;
    Stopwatch since_entering;
  };

 private:
  bool IsAnyAhead(const Place& wanted, const Place* own) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  CondVar left_;
  std::list<Place> places_ ABSL_GUARDED_BY(mutex_);  // The oldest first.
};

}  // namespace firn::catalog
