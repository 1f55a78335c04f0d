// What rebasing needs to know of a REST commit that adds a snapshot to a branch. Pure.
#pragma once

#include <optional>
#include <string>

#include "common/iceberg/updates/updates.h"
#include "server/catalog/commit/rest/snapshot_change.h"
#include "server/catalog/request/caller.h"

namespace firn::catalog {

// A REST commit that adds a snapshot, moves a branch to it, and asserts where that branch was.
struct SnapshotCommit {
  // Returns nothing if `commit` is of any other kind. The result points into `commit`.
  static std::optional<SnapshotCommit> Of(const iceberg::TableCommit& commit);

  bool is_on_main() const { return branch == iceberg::kMainBranch; }

  // Fails unless the commit is one plain snapshot, perhaps with its statistics, and all of its
  // requirements but the one on its branch hold for `table`.
  absl::Status CheckCanBeRebased(const iceberg::TableMetadata& table) const;

  const iceberg::TableCommit* commit = nullptr;
  const iceberg::Snapshot* snapshot = nullptr;  // The last snapshot that the commit adds.
  std::string branch;
  std::optional<int64_t> expected;  // Where the branch was. Unset: it did not exist.
};

// Whether the summary says that the snapshot is from a MERGE. One that matched no row is an
// `append`, but Spark validates it when it retries.
bool IsFromMerge(const iceberg::Snapshot& snapshot);

// What the writer of a snapshot is taken to have read, as REST does not say.
enum class PresumedRead : uint8_t {
  // After a 409, the writer would commit the same files again unchecked. So would one whose table
  // has `firn.commit.blind-appends`, as far as its owner cares.
  kNothing,
  // Only rows that the table did not have; see request/presumed_overwrite.h.
  kNewRows,
  kEverything,
};

// `files` are those that the `snapshot` adds and removes.
PresumedRead PresumeRead(const iceberg::Snapshot& snapshot, const SnapshotChange& files,
                         const iceberg::TableDefinition& table, const Caller& caller);

}  // namespace firn::catalog
