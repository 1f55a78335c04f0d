#pragma once

#include <optional>
#include <vector>

#include "common/iceberg/metadata/snapshot_summary.h"
#include "server/catalog/publisher/snapshot_writer.h"
#include "server/catalog/publisher/windows.h"
#include "server/catalog/state/table_state.h"

namespace firn::catalog {

// Writes a line of snapshots from a table's log, each on top of the one before. It leaves their
// timestamps, and the metadata file, to the caller.
class WindowWriter {
 public:
  WindowWriter(const TableState& table, SnapshotWriter::Workspace& workspace)
      : table_(table), workspace_(workspace) {}

  // Makes `parent` the snapshot to build on. It is null for a table without one.
  absl::Status StartFrom(const iceberg::Snapshot* parent);
  // Like StartFrom for the table's last published snapshot, but writes its manifests anew from the
  // file index. `parent` is null if the metadata has lost that snapshot.
  absl::Status StartFromIndex(const iceberg::Snapshot* parent);

  // Writes a snapshot for the window's appends, and then one for the net effect of its other
  // commits, leaving out the one that the window has no commit for. Only the last is a state that
  // the table has been in. The appends get their own, as incremental readers skip all but appends.
  absl::Status Write(Window window);

  // Writes a snapshot without a parent, which has the files of `version` in the file index. Do not
  // combine it with the other methods.
  absl::Status WriteFromIndex(int64_t version);

  std::vector<iceberg::Snapshot>& snapshots() { return snapshots_; }

  // A file that a window added and removed again, so that no snapshot lists it.
  struct UnlistedFile {
    std::string path;
    int64_t removed_version = 0;
  };
  const std::vector<UnlistedFile>& unlisted_files() const { return unlisted_files_; }

 private:
  struct NetChange;

  iceberg::Snapshot NewSnapshot(const records::LogEntry& last, int64_t first_row_id) const;
  absl::Status ReadDeltas(
      Window window, absl::FunctionRef<absl::Status(int64_t version, records::Delta&)> visit) const;
  void AddToNetChange(int64_t version, records::Delta& delta, NetChange& change);
  absl::Status WriteChange(Window window, int64_t first_row_id, NetChange change);
  absl::Status ListFromIndex(int64_t version, SnapshotWriter& writer,
                             iceberg::Snapshot& snapshot) const;
  absl::Status Finish(iceberg::Snapshot& snapshot, SnapshotWriter& writer,
                      iceberg::Properties summary, Window window, bool ends_window);
  absl::Status CompleteTotals(int64_t version, iceberg::Properties& summary) const;
  const iceberg::Snapshot* previous() const { return previous_ ? &*previous_ : nullptr; }

  const TableState& table_;
  SnapshotWriter::Workspace& workspace_;
  std::optional<int64_t> parent_id_;
  // The snapshot whose summary the next one's totals carry over from.
  std::optional<iceberg::Snapshot> previous_;
  std::vector<iceberg::Snapshot> snapshots_;
  std::vector<UnlistedFile> unlisted_files_;
};

int64_t NewSnapshotId();

}  // namespace firn::catalog
