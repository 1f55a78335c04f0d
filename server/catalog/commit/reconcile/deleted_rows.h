#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/catalog/commit/reconcile/delete_file_io.h"
#include "server/conflict/conflict_checker.h"
#include "server/conflict/row_map.h"

namespace firn::catalog {

// Keeps track of the rows that a writer deletes by position, while concurrent commits delete other
// rows of their files and move them to new files. A copy continues independently.
class DeletedRows {
 public:
  // `change` is no rewrite.
  DeletedRows(conflict::Change change, DeleteFileIO& io, bool checks_overlap);

  // The change for the conflict rules, with the files that hold its rows by now.
  const conflict::Change& change() const { return change_; }

  // Notes the vectors and removals of a commit that has passed the rules. Returns whether that has
  // altered change().
  bool Note(const conflict::ConcurrentCommit& commit);

  // Whether the `rewrite` removes a data file that the change deletes from or removes.
  bool IsMovedBy(const conflict::ConcurrentCommit& rewrite) const;

  // Follows the rows through the `rewrite`, instead of Note. Returns false if the rewrite has left
  // one of them out, or `overlap` has been set; this object is then of no more use.
  absl::StatusOr<bool> Follow(const conflict::ConcurrentCommit& rewrite,
                              const conflict::RowMap& map);

  // Writes the vectors that the change needs now, and returns the change with them. Nothing if
  // `overlap` has been set.
  absl::StatusOr<std::optional<conflict::Change>> Finish();

  // The conflict with a commit that has deleted one of the same rows, once one has been found.
  const std::optional<conflict::Violation>& overlap() const { return overlap_; }

 private:
  using RowBounds = std::vector<std::vector<iceberg::ColumnStats>>;

  // A data file with rows that the change deletes.
  struct Target {
    iceberg::DataFile data;
    // The writer's vector, and the one that it replaces. Unset for a file of a later rewrite.
    std::optional<iceberg::DataFile> sent;
    std::optional<iceberg::DataFile> base;
    // The rows that have been moved here, and their bounds; unset if some of them have none.
    iceberg::Positions moved;
    std::optional<RowBounds> moved_bounds = RowBounds();
    // The file's vector by now, and each that it has had since the base, by version.
    std::optional<iceberg::DataFile> current;
    std::vector<std::pair<int64_t, iceberg::DataFile>> later;
  };

  absl::Status Prefetch(const std::vector<const Target*>& targets) const;
  // The positions that the change itself deletes. Sets `overlap_` if a later vector has one of
  // them.
  absl::StatusOr<iceberg::Positions> OwnPositions(const Target& target);
  absl::Status MoveWhole(const iceberg::DataFile& input, const conflict::ConcurrentCommit& rewrite,
                         const conflict::RowMap& map);
  void Receive(const conflict::RowMap::ByOutput& moved, const RowBounds& bounds,
               const conflict::ConcurrentCommit& rewrite);
  void ListTargets();

  conflict::Change change_;  // Without the vectors of `targets_`.
  DeleteFileIO* io_;
  bool checks_overlap_;
  std::map<std::string, Target> targets_;  // By path.
  std::optional<conflict::Violation> overlap_;
};

}  // namespace firn::catalog
