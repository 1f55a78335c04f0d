#pragma once

#include <optional>

#include "server/catalog/commit/rest/snapshot_commit.h"
#include "server/catalog/context/context.h"
#include "server/catalog/metadata/staged_metadata.h"
#include "server/catalog/publisher/manifest_layout.h"

namespace firn::catalog {

// Rebases an append to a branch other than `main`. Such branches are not in the file index, so this
// writes the snapshot again within the pointer commit, as the engine's own retry would.
class BranchRebase {
 public:
  BranchRebase(Context& context, ManifestContents& manifest_contents)
      : context_(context), manifest_contents_(manifest_contents) {}

  // Returns a commit with the same effect as `commit` that applies to `metadata`, which is at the
  // pointer of `table`. Returns nothing if `commit` is no append to another branch, applies as it
  // is, or cannot be rebased. Each call deletes the files that the previous one wrote.
  absl::StatusOr<std::optional<iceberg::TableCommit>> Rewrite(
      const iceberg::TableCommit& commit, const TableState& table,
      const iceberg::TableMetadata& metadata, const Caller& caller);

  // Call if the commit may have landed. Otherwise the destructor deletes what Rewrite has written.
  void KeepFiles();

 private:
  absl::StatusOr<iceberg::Snapshot> Write(const SnapshotCommit& append, const TableState& table,
                                          const iceberg::TableMetadata& metadata,
                                          const Caller& caller);

  Context& context_;
  ManifestContents& manifest_contents_;
  std::optional<StagedMetadata> staged_;
};

}  // namespace firn::catalog
