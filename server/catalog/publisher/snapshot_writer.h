#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "common/iceberg/manifests/manifest_writer.h"
#include "common/util/uuid.h"
#include "server/catalog/metadata/staged_metadata.h"
#include "server/catalog/publisher/manifest_layout.h"
#include "server/warehouse/warehouse.h"

namespace firn::catalog {

// Writes the manifests and the manifest list of one snapshot. The cost depends on the size of the
// change: of the parent's manifests it rewrites only those that lose a file, and small ones that
// have piled up. Where small commits remove files it writes churn manifests, so that the next such
// commit rewrites little. If those grow too many, it merges the ones longest left alone.
class SnapshotWriter {
 public:
  // What consecutive snapshots share.
  struct Workspace {
    warehouse::Warehouse& warehouse;
    StagedMetadata& staged;  // Is told of every file that is written.
    const iceberg::TableDefinition& table;
    ManifestContents& manifest_contents;
    bool may_have_duplicates = false;  // Whether a file may have several live entries.
    // The parent snapshot's manifests. Finish replaces them with the new snapshot's.
    std::vector<iceberg::ManifestFile> manifests;

    ManifestSizes sizes{table};
    // All work so far, and the part of it that went into the entries that the commits changed or
    // had to copy, and not into merging.
    int64_t work = 0;
    int64_t work_on_changes = 0;
    // Manifests are named by these. Similar names make the manifest list compress well.
    std::string uuid = NewUuid();
    int manifests_written = 0;
    // An empty writer for each spec, and for data or deletes, to make the others from.
    std::map<std::pair<int32_t, bool>, iceberg::ManifestWriter> empty_writers;
  };

  // `uses_churn` asks for churn manifests. They suit a snapshot of small commits that remove files.
  SnapshotWriter(Workspace& workspace, const iceberg::Snapshot& snapshot, bool uses_churn = false);

  // A compaction's output gets the snapshot's file sequence number. Any other file gets its data
  // sequence number, as Java before 1.12 takes `_last_updated_sequence_number` from there.
  absl::Status Add(iceberg::DataFile file, bool is_compacted = false);
  // Marks `files` as deleted. DATA_LOSS if the parent snapshot lacks one of them. Call it at most
  // once, before Add.
  absl::Status Remove(const std::vector<iceberg::DataFile>& files);
  // Lists a file as EXISTING: the snapshot has it, but did not add it.
  absl::Status Keep(iceberg::DataFile file);

  // Call either FinishManifests or Finish, once. Finish also writes the manifest list, and returns
  // its location.
  absl::Status FinishManifests();
  absl::StatusOr<std::string> Finish();

 private:
  // Which manifests an entry goes into.
  enum class Destination : uint8_t {
    kFull,
    kChurn,
    // Churn manifests for the files that are left of a large manifest. They are kept apart, as most
    // of them will never change.
    kSplit,
  };
  // A manifest holds one spec, and either data files or delete files.
  using Kind = std::tuple<Destination, int32_t, bool>;
  struct Output {
    iceberg::ManifestWriter writer;
    bool is_churn = false;
    FileHashes hashes;
  };
  class Removal;
  using Manifests = std::vector<iceberg::ManifestFile>;

  // Removes the manifests that pass `test` from `inherited_`, and returns them.
  Manifests TakeInherited(absl::FunctionRef<bool(const iceberg::ManifestFile&)> test);
  absl::Status SearchUnread(const Removal& removal);
  absl::Status LearnContents(std::span<const iceberg::ManifestFile> manifests);
  // Copies the live entries of manifests that lose a file, marking those in `removed_` as DELETED.
  absl::Status Rewrite(const Manifests& manifests);
  absl::Status Merge(const Manifests& manifests, Destination destination);
  absl::Status MergeSmallManifests();
  absl::Status MergeIdleChurnManifests();
  bool CanMerge(const iceberg::ManifestFile& manifest) const;
  Output Open(const Kind& kind);
  absl::Status Emit(const iceberg::ManifestEntry& entry, Destination destination);
  absl::Status Close(Output& output);
  absl::Status CloseAll();
  absl::Status Write(const std::string& path, const std::string& contents);

  Workspace& workspace_;
  const iceberg::Snapshot& snapshot_;
  const bool uses_churn_;
  Manifests inherited_;
  // How many churn manifests the snapshot has so far.
  int64_t churn_count_ = 0;
  int64_t entries_written_ = 0;
  absl::flat_hash_set<iceberg::FileId> removed_;
  // The files of `removed_` not yet seen in a manifest.
  absl::flat_hash_set<iceberg::FileId> unfound_;
  std::map<Kind, Output> open_;
};

}  // namespace firn::catalog
