#include "server/catalog/commit/reconcile/file_queues.h"

#include <algorithm>

#include "common/util/status.h"
#include "server/base/threads/cancellation.h"

namespace firn::catalog {
namespace {

// A place counts for this long, so that a commit whose storage hangs holds up nobody for longer.
constexpr absl::Duration kLongestStay = absl::Seconds(5);
constexpr absl::Duration kPoll = absl::Milliseconds(50);

void AddDataPaths(const conflict::Change& change, std::set<std::string>& paths) {
  for (const auto* files : {&change.targets, &change.removed}) {
    for (const iceberg::DataFile& file : *files) {
      if (file.is_data()) paths.insert(file.path);
    }
  }
}

}  // namespace

void FileQueues::Enter(const std::string& uuid, const conflict::Change& change, Ticket& ticket) {
  const MutexLock lock(mutex_);
  if (ticket == nullptr) {
    const auto place = places_.insert(places_.end(), {uuid});
    ticket = Ticket(&*place, [this, place](Place*) {
      const MutexLock leaving(mutex_);
      places_.erase(place);
      left_.NotifyAll();
    });
  }
  AddDataPaths(change, ticket->paths);
}

bool FileQueues::IsBehind(const std::string& uuid, const conflict::Change& change,
                          const Ticket& ticket) {
  if (change.targets.empty() && change.removed.empty()) return false;
  const MutexLock lock(mutex_);
  if (places_.empty()) return false;
  Place wanted{uuid};
  AddDataPaths(change, wanted.paths);
  return IsAnyAhead(wanted, ticket.get());
}

absl::Status FileQueues::Await(const Ticket& ticket) {
  while (true) {
    RETURN_IF_ERROR(CheckNotCancelled());
    const MutexLock lock(mutex_);
    if (!IsAnyAhead(*ticket, ticket.get())) return absl::OkStatus();
    left_.Wait(mutex_, kPoll);
  }
}

bool FileQueues::IsAnyAhead(const Place& wanted, const Place* own) const {
  for (const Place& place : places_) {
    if (&place == own) break;
    if (place.uuid == wanted.uuid && place.since_entering.elapsed() < kLongestStay &&
        std::ranges::any_of(wanted.paths,
                            [&](const auto& path) { return place.paths.contains(path); })) {
      return true;
    }
  }
  return false;
}

}  // namespace firn::catalog
