// Rebases an engine's snapshot of `main` that another commit has outdated.
#pragma once

#include "server/catalog/commit/file/file_committer.h"
#include "server/catalog/commit/rest/rest_request.h"
#include "server/catalog/commit/rest/snapshot_commit.h"

namespace firn::catalog {

// Whether, since the engine read the table, a commit has moved `main` or has taken the snapshot's
// sequence number for another branch. An unpublished file commit has moved `main`.
bool IsOutdated(const SnapshotCommit& main, const records::Head& head);

// Commits the files that the snapshot adds and removes as a file commit, if the conflict rules
// allow. The publisher then writes the snapshot again, with the same id, on top of the current
// `main`. `request` is for one table.
//   OK:         it has landed as the version returned, and is yet to be published.
//   IsRefusal:  it has not. The status has a v1::Conflict if a conflict rule refused it.
//   Other:      it may have landed.
absl::StatusOr<int64_t> Rebase(Context& context, Indexer& indexer, FileCommitter& committer,
                               const RestRequest& request, const SnapshotCommit& main);

}  // namespace firn::catalog
