#pragma once

#include <memory>

#include "server/base/lru_cache.h"
#include "server/catalog/state/table_state.h"
#include "server/conflict/conflict_checker.h"

namespace firn::catalog {

// Reads the commits that a change is checked against. Commits that are under way together are all
// checked against the same recent ones, so those are parsed once. Thread-safe.
class ConcurrentCommits {
 public:
  // Reads the commit at `version`, whose row is `delta`, with all that `checker` needs to compare
  // it with `change`, whose base is `base_version`. The cost depends on the size of the delta,
  // unless both commits have deletes that apply to the whole of one partition.
  absl::StatusOr<std::shared_ptr<const conflict::ConcurrentCommit>> Read(
      const TableState& table, int64_t version, absl::string_view delta,
      const conflict::Change& change, int64_t base_version,
      const conflict::ConflictChecker& checker);

 private:
  absl::StatusOr<std::shared_ptr<const conflict::ConcurrentCommit>> Parse(const TableState& table,
                                                                          int64_t version,
                                                                          absl::string_view delta);

  struct Parsed {
    // A step's writes may be undone, and its version given to another commit. So a copy is used
    // only for the same bytes.
    std::string delta;
    conflict::ConcurrentCommit commit;
  };
  LruCache<Parsed> recent_{size_t{16} << 20};
};

}  // namespace firn::catalog
