// Records a refusal for `firn explain`, with the facts that may have been trimmed from history by
// the time that someone asks.
#pragma once

#include <vector>

#include "server/catalog/context/store_context.h"

namespace firn::catalog {

inline constexpr char kRestCall[] = "REST";

// Describes a commit, for the record of its refusal.
struct Loser {
  const char* call = nullptr;
  v1::CommitInfo info;
  const v1::Change* change = nullptr;  // If not null, supplies the operation and file counts.
  const v1::BaseSnapshot* base_snapshot = nullptr;  // If not null, supplies the base version.
  bool is_merge = false;
};

Loser LoserOf(const char* call, const v1::CommitRequest& request);

// If `status` has a v1::Conflict, records the refusal and returns `status` with the conflict's id
// added. If recording fails, returns `status` unchanged. Waits for a sync, so hold no lock.
absl::Status RecordRefusal(StoreContext& context, const absl::Status& status, const Loser& loser);

}  // namespace firn::catalog
