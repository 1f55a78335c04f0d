#pragma once

#include <vector>

#include "common/iceberg/metadata/metadata_builder.h"
#include "server/catalog/context/context.h"
#include "server/catalog/publisher/pacer.h"
#include "server/catalog/publisher/window_writer.h"
#include "server/warehouse/write_behind.h"

namespace firn::catalog {

// One bounded piece of publishing: some of a table's oldest unpublished commits, written as whole
// windows and one metadata file. It lands by itself, whatever becomes of later ones.
class Slice {
 public:
  // `table` must have an unpublished commit. The slice closes an open window early only if it must
  // to reach the version `needed`.
  static absl::StatusOr<Slice> Plan(Context& context, const TableState& table, int64_t needed);

  // Whether there is nothing to publish: the first window is open, and is not needed.
  bool empty() const { return !NextWindow(); }

  // Writes the slice and moves the pointer. Stale if another publish came first.
  absl::Status Publish(Pacer& pacer, ManifestContents& manifest_contents) &&;

 private:
  // A window that has been written.
  struct Written {
    Window commits;
    int64_t last_snapshot_id = 0;
  };

  Slice(Context& context, const TableState& table, Definition definition,
        std::vector<records::LogEntry> commits, int64_t needed);

  std::optional<PlannedWindow> NextWindow() const;
  absl::StatusOr<MetadataFile> ReadMetadata(bool may_be_lost) const;
  absl::Status WriteWindows(WindowWriter& writer, const SnapshotWriter::Workspace& workspace);
  std::vector<int64_t> ChooseTimes(const iceberg::Snapshot* parent) const;
  void AddSnapshots(std::vector<iceberg::Snapshot> snapshots,
                    iceberg::MetadataBuilder& builder) const;
  void RecordWindows(const MetadataFile& file, TableEdit& table) const;

  Context* context_;
  const TableState* table_;
  Definition definition_;
  std::vector<records::LogEntry> commits_;
  int64_t needed_;
  absl::Time now_;
  SnapshotBudget budget_;
  Stopwatch since_start_;

  size_t commits_written_ = 0;
  std::vector<Written> windows_;

  bool has_closed_early_ = false;
};

}  // namespace firn::catalog
