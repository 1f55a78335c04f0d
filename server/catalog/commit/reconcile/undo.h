#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/catalog/commit/reconcile/delete_file_io.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// Takes back rewrites that stand in a commit's way: their outputs leave the table, and their inputs
// return with the sequence numbers and row ids that they had.
class Undo {
 public:
  // `table` is the newest definition.
  explicit Undo(Definition table) : table_(std::move(table)) {}

  bool empty() const { return rewrites_.empty(); }

  // Adds a rewrite to take back. Call in the order of versions.
  void Add(const conflict::ConcurrentCommit& rewrite);

  // Whether the rows would be wrong if the rewrites were taken back after the `later` commit. If
  // that is a rewrite itself, Add it too.
  bool IsTouchedBy(const conflict::ConcurrentCommit& later) const;

  // Returns the rewrite that takes them all back, as the next commit of `table`. INVALID_ARGUMENT
  // says why there is none.
  absl::StatusOr<conflict::Change> Prepare(Context& context, const TableState& table,
                                           DeleteFileIO& io) const;

 private:
  struct Rewrite {
    int64_t version = 0;
    std::set<iceberg::FileId> removed;
    // The data files among those. An earlier rewrite's outputs count: a delete that reached one
    // also applies to that rewrite's inputs.
    std::vector<iceberg::DataFile> removed_data;
    // The highest sequence number of its data files. Later equality deletes apply to those too.
    std::optional<int64_t> sequence_number;
  };

  absl::Status CheckSnapshotsAreKept(Context& context, const TableState& table) const;
  absl::StatusOr<std::vector<iceberg::DataFile>> FindInputs(Context& context,
                                                            const TableState& table) const;
  absl::StatusOr<std::vector<iceberg::DataFile>> FindDeletesLeftBehind(const TableState& table,
                                                                       const Rewrite& undone) const;

  Definition table_;
  std::vector<Rewrite> rewrites_;
  // The net effect of the rewrites. Each input has the version that removed it.
  std::map<iceberg::FileId, int64_t> inputs_;
  std::map<iceberg::FileId, iceberg::DataFile> outputs_;
  // All that any of them added, and the data files that those are or are vectors for.
  std::set<iceberg::FileId> added_;
  std::set<std::string, std::less<>> data_paths_;
  // The partitions of the data files that they added, and the specs of all their data files.
  std::set<std::string> partitions_;
  std::set<int32_t> specs_;
};

}  // namespace firn::catalog
