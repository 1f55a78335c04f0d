#include "server/catalog/commit/rest/snapshot_change.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "common/iceberg/values/partition_key.h"
#include "common/util/status.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/metadata/manifests.h"
#include "server/catalog/metadata/metadata_files.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;
using iceberg::ManifestEntry;
using iceberg::ManifestFile;

// Compares two entries with one path. If they differ, the file was removed and added again.
bool IsSameFile(const DataFile& a, const DataFile& b) {
  return a.sequence_number == b.sequence_number && a.record_count == b.record_count &&
         a.size_bytes == b.size_bytes && PartitionKey(a) == PartitionKey(b);
}

bool IsOlderThanAllData(const DataFile& file, int64_t oldest_data) {
  return !file.is_data() && file.sequence_number < oldest_data;
}

absl::Status ListedTwice() { return Invalid("it lists a file twice"); }

}  // namespace

// Reads only the manifests that one of the two snapshots lacks.
absl::StatusOr<SnapshotChange> ReadSnapshotChange(const warehouse::Warehouse& warehouse,
                                                  const iceberg::TableDefinition& table,
                                                  const iceberg::Snapshot* parent,
                                                  const iceberg::Snapshot& snapshot) {
  ASSIGN_OR_RETURN(const auto after, ListManifests(warehouse, table, ManifestSourceOf(&snapshot)));
  ASSIGN_OR_RETURN(const auto before, ListManifests(warehouse, table, ManifestSourceOf(parent)));

  absl::flat_hash_map<iceberg::FileId, DataFile> gone;
  const auto note_old = [&](ManifestEntry entry, const ManifestFile&) {
    const auto [slot, is_new] = gone.try_emplace(entry.file.id());
    slot->second = std::move(entry.file);
    return is_new ? absl::OkStatus() : ListedTwice();
  };
  RETURN_IF_ERROR(ForEachLiveEntry(warehouse, table, ManifestsNotIn(before, after), note_old));

  SnapshotChange change;
  absl::flat_hash_set<iceberg::FileId> seen;
  const auto note_new = [&](ManifestEntry entry, const ManifestFile&) {
    if (!seen.insert(entry.file.id()).second) return ListedTwice();
    const auto old = gone.find(entry.file.id());
    if (old != gone.end() && IsSameFile(old->second, entry.file)) {
      gone.erase(old);  // The file has only moved to another manifest.
    } else {
      change.added.push_back(std::move(entry.file));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachLiveEntry(warehouse, table, ManifestsNotIn(after, before), note_new));

  int64_t oldest_data = std::numeric_limits<int64_t>::max();
  for (const ManifestFile& manifest : before) {
    if (!manifest.holds_deletes) oldest_data = std::min(oldest_data, manifest.min_sequence_number);
  }
  for (auto& [id, file] : gone) {
    if (!IsOlderThanAllData(file, oldest_data)) change.removed.push_back(std::move(file));
  }
  return change;
}

absl::StatusOr<SnapshotChange> ReadStatedChange(const warehouse::Warehouse& warehouse,
                                                const iceberg::TableDefinition& definition,
                                                const iceberg::Snapshot& snapshot,
                                                const TableState& table, int64_t base) {
  ASSIGN_OR_RETURN(auto manifests, ListAllManifests(warehouse, ManifestSourceOf(&snapshot)));
  int64_t listed = 0;
  for (const ManifestFile& manifest : manifests) listed += manifest.live_files();
  std::erase_if(manifests,
                [&](const ManifestFile& each) { return each.snapshot_id != snapshot.id; });
  SnapshotChange change;
  RETURN_IF_ERROR(
      ForEachEntry(warehouse, definition, manifests, [&](ManifestEntry entry, const ManifestFile&) {
        if (entry.status == iceberg::EntryStatus::kAdded) {
          change.added.push_back(std::move(entry.file));
        } else if (!entry.is_live() && entry.snapshot_id == snapshot.id) {
          change.removed.push_back(std::move(entry.file));
        }
        return absl::OkStatus();
      }));
  if (snapshot.operation() == "append") return change;

  // A writer may also drop a whole manifest, and list none of its files as DELETED.
  int64_t at_base = 0;
  int64_t oldest_data = std::numeric_limits<int64_t>::max();
  RETURN_IF_ERROR(file_index::ScanAll(table, base, [&](const DataFile& file) {
    ++at_base;
    if (file.is_data()) oldest_data = std::min(oldest_data, file.sequence_number);
    return absl::OkStatus();
  }));
  if (listed != at_base + std::ssize(change.added) - std::ssize(change.removed)) {
    return Invalid("its parent has expired, and it does not list all that it changes");
  }
  std::erase_if(change.removed,
                [&](const DataFile& file) { return IsOlderThanAllData(file, oldest_data); });
  return change;
}

}  // namespace firn::catalog
