// Rebases an engine's snapshot whose parent is no longer the newest snapshot of `main`.
#pragma once

#include <optional>

#include "server/catalog/commit/file/file_committer.h"
#include "server/catalog/commit/rest/rest_request.h"

namespace firn::catalog {

// A REST commit that adds a snapshot, moves `main` to it, and asserts where `main` was.
struct MainSnapshotCommit {
  // Returns nothing if `commit` is of any other kind.
  static std::optional<MainSnapshotCommit> Of(const iceberg::TableCommit& commit);

  // Whether `main` has moved since the engine read it. An unpublished file commit has moved it.
  bool HasMainMoved(const records::Head& head) const;

  const iceberg::Snapshot* snapshot = nullptr;  // The last snapshot that the commit adds.
  std::optional<int64_t> expected_main;         // Unset: the table had no snapshot.
};

// Commits the files that the snapshot adds and removes as a file commit, if the conflict rules
// allow. The publisher then writes the snapshot again, with the same id, on top of the current
// `main`. `request` is for one table.
//   OK:         it has landed as the version returned, and is yet to be published.
//   IsRefusal:  it has not. The status has a v1::Conflict if a conflict rule refused it.
//   Other:      it may have landed.
absl::StatusOr<int64_t> Rebase(Context& context, FileCommitter& committer,
                               const RestRequest& request, const MainSnapshotCommit& main);

}  // namespace firn::catalog
