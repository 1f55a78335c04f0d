// Reading a table's manifests from the warehouse. If a file is missing, damaged or outside what the
// table may read, the error is DATA_LOSS and names the file.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/iceberg/manifests/manifest.h"
#include "common/iceberg/schema/definition.h"
#include "server/catalog/state/records.pb.h"
#include "server/warehouse/warehouse.h"

namespace firn::catalog {

// The snapshot's manifests that hold live files. Reads any manifest whose file counts the manifest
// list lacks, to fill them in.
absl::StatusOr<std::vector<iceberg::ManifestFile>> ListManifests(
    const warehouse::Warehouse& warehouse, const iceberg::TableDefinition& table,
    const records::SnapshotFiles& snapshot);

// All manifests of the snapshot, even those without live files. File counts may be missing.
absl::StatusOr<std::vector<iceberg::ManifestFile>> ListAllManifests(
    const warehouse::Warehouse& warehouse, const records::SnapshotFiles& snapshot);

using EntryVisitor =
    absl::FunctionRef<absl::Status(iceberg::ManifestEntry entry, const iceberg::ManifestFile& in)>;

// Turns DATA_LOSS into OK. For reading a file that an engine, or an earlier run of the same job,
// may have deleted.
inline absl::Status UnlessLost(const absl::Status& read) {
  return absl::IsDataLoss(read) ? absl::OkStatus() : read;
}

// The `manifests` that are not among `others`. A manifest with the same path but another first row
// id counts as different.
std::vector<iceberg::ManifestFile> ManifestsNotIn(std::vector<iceberg::ManifestFile> manifests,
                                                  const std::vector<iceberg::ManifestFile>& others);

// What to do about a manifest that cannot be read. kSkip is for expired snapshots, whose manifests
// an engine, or an earlier run of the same job, may have deleted.
enum class IfLost : uint8_t { kFail, kSkip };

// Visits the entries of `manifests` in order, reading several manifests at once. Stops at the first
// failure. ForEachLiveEntry leaves out DELETED entries.
absl::Status ForEachEntry(const warehouse::Warehouse& warehouse,
                          const iceberg::TableDefinition& table,
                          std::span<const iceberg::ManifestFile> manifests, EntryVisitor visit,
                          IfLost if_lost = IfLost::kFail);
absl::Status ForEachLiveEntry(const warehouse::Warehouse& warehouse,
                              const iceberg::TableDefinition& table,
                              std::span<const iceberg::ManifestFile> manifests, EntryVisitor visit,
                              IfLost if_lost = IfLost::kFail);

}  // namespace firn::catalog
