// Which snapshots a table no longer keeps. Pure.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/iceberg/metadata/metadata.h"

namespace firn::catalog {

struct ExpiryPlan {
  bool empty() const { return refs.empty() && snapshots.empty(); }

  std::vector<std::string> refs;
  std::vector<int64_t> snapshots;
  // Whether some snapshots expire only because of the snapshot cap, `firn.expire.max-snapshots`.
  bool is_over_cap = false;
  // Whether a branch has as many snapshots as the cap allows, and has lost older ones.
  bool is_at_cap = false;
  // When the next of the kept snapshots and refs will expire.
  absl::Time next = absl::InfiniteFuture();
};

// Applies Iceberg's retention policy and Firn's snapshot cap. The newest `spared` snapshots of
// `main` always stay.
ExpiryPlan PlanExpiry(const iceberg::TableMetadata& table, absl::Time now, int64_t spared = 0);

// When to make a commit whose only purpose is to expire snapshots; InfiniteFuture if none will
// expire. This is a while after the first snapshot is due, so that a publish can expire it first,
// or more snapshots can expire in the same commit.
absl::Time NextExpiry(const iceberg::TableMetadata& table, absl::Time now);

}  // namespace firn::catalog
