// Lands a commit that the conflict rules have refused for its files, if its rows conflict with
// none. docs/conflicts.md says when that is.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/catalog/commit/concurrent_commits.h"
#include "server/catalog/commit/reconcile/undo.h"

namespace firn::catalog {

// A change that has been made to fit the newest version of its table.
struct Reconciled {
  // Changes the same rows as the writer's own change did.
  conflict::Change change;
  // If rewrites are in its way: the commit that takes them back, which must land just before it.
  std::optional<conflict::Change> undo_change;
  Undo undo;
  // The writer's Puffin files that `change` has no use for.
  std::vector<std::string> superseded;
  // Has written the new delete files, durably.
  std::unique_ptr<DeleteFileIO> io;
};

// Whether a commit that breaks the rule, and no earlier one, may yet be reconciled.
bool MayBeReconciled(conflict::Rule rule);

// Reconciles one commit, as often as it is attempted. Reads and writes the warehouse. Not
// thread-safe.
class Reconciler {
 public:
  Reconciler(Context& context, ConcurrentCommits& concurrent_commits)
      : context_(&context), concurrent_commits_(&concurrent_commits) {}

  // `verdict` is what the rules say of `change`, whose base is `base_version`. Returns the refusal
  // if the commit really conflicts, or files that would tell cannot be read.
  absl::StatusOr<Reconciled> Run(const TableState& table, int64_t base_version,
                                 conflict::Change change, const conflict::Violation& verdict);

 private:
  Context* context_;
  ConcurrentCommits* concurrent_commits_;
  VectorCache vectors_;
};

}  // namespace firn::catalog
