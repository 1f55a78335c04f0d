#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "absl/time/time.h"
#include "common/iceberg/metadata/metadata.h"
#include "tests/sim/rows/jobs.h"
#include "tests/sim/rows/published.h"

namespace firn::model {

// What a table held at each version, to judge its snapshots and its time travel by.
class Past {
 public:
  struct Version {
    Rows rows;
    absl::Time time;  // When it was acknowledged.
    bool has_row_ids = false;
    std::set<std::string> appended;  // Its files, if it is an append that Firn publishes.
  };
  const std::map<int64_t, Version>& versions() const { return versions_; }
  void Note(int64_t number, const Version& version) { versions_.try_emplace(number, version); }

  using Reader = std::function<Published(const iceberg::Snapshot&)>;
  // Checks each snapshot that Firn has written since the last call, and returns how many of them
  // have only a window's appends. Throws if one is wrong.
  int CheckSnapshots(const iceberg::TableMetadata& table, const Reader& read);
  // Throws unless a read as of `moment` holds every commit that was acknowledged by then, and none
  // from over `window` later. Returns false if the snapshot log does not go back that far.
  bool CheckAsOf(const iceberg::TableMetadata& table, absl::Time moment, absl::Duration window,
                 const Reader& read) const;

 private:
  void CheckSnapshot(const iceberg::TableMetadata& table, const iceberg::Snapshot& snapshot,
                     const Reader& read) const;
  std::set<std::string> AppendedIn(int64_t first, int64_t last) const;

  std::map<int64_t, Version> versions_;
  std::set<int64_t> checked_;  // Snapshot ids.
};

}  // namespace firn::model
