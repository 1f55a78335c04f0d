#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "firn/v1/commit.pb.h"

namespace firn::cli::bench {

// A constant-size checksum of a set of paths, independent of their order.
struct FileSum {
  void Add(const std::string& path);
  void Remove(const std::string& path);
  bool operator==(const FileSum&) const = default;

  int64_t count = 0;
  uint64_t hash = 0;
};

// Records the acknowledged commits to a new table, to check the table against them. Thread-safe.
class Ledger {
 public:
  void Enter(const v1::Change& change, int64_t version);

  int64_t commits() const;
  // The versions from 2 to `version` that no recorded commit got.
  std::vector<int64_t> VersionsOfOthers(int64_t version) const;

  // Returns DATA_LOSS unless each version from 2 to `version` went to exactly one recorded commit,
  // and `files` are the files that those commits left.
  absl::Status Check(int64_t version, const FileSum& files) const;

 private:
  mutable absl::Mutex mutex_;
  int64_t commits_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<bool> acknowledged_ ABSL_GUARDED_BY(mutex_);  // Indexed by version.
  int64_t duplicate_version_ ABSL_GUARDED_BY(mutex_) = 0;
  FileSum files_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace firn::cli::bench
