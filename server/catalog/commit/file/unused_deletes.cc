#include "server/catalog/commit/file/unused_deletes.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "common/util/status.h"
#include "server/base/interrupts.h"
#include "server/catalog/file_index/deletes_at.h"
#include "server/catalog/file_index/file_index.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;

// What a commit is about to do to the data files.
struct DataChange {
  absl::flat_hash_set<std::string> removed;
  std::vector<DataFile> added;
};

absl::StatusOr<std::vector<DataFile>> FindInPartition(const TableState& table,
                                                      const iceberg::TableDefinition& definition,
                                                      const std::string& partition,
                                                      const DataChange& change) {
  ASSIGN_OR_RETURN(const auto deletes,
                   DeletesAt::Read(table, definition, {partition}, table.version()));
  // A global delete applies to the partitions of other specs too.
  const bool is_everywhere =
      table.head().has_had_several_specs() &&
      std::ranges::count(conflict::GlobalPartitions(definition), partition) > 0;
  absl::flat_hash_set<const DataFile*> unused;
  for (const DataFile& file : deletes->files()) {
    if (PartitionKey(file) == partition) unused.insert(&file);
  }
  const auto keep = [&](const DataFile& data) {
    for (const DataFile* file : deletes->set().ForScan(data)) unused.erase(file);
    return !unused.empty();
  };
  const auto keep_unless_removed = [&](const DataFile& file) {
    return !file.is_data() || change.removed.contains(file.path) || keep(file);
  };
  for (const DataFile& file : change.added) {
    // No position delete that is in the table can be for a new file.
    for (const DataFile* each : deletes->set().ForScan(file)) {
      if (each->content == iceberg::Content::kEqualityDeletes) unused.erase(each);
    }
  }
  if (unused.empty()) return std::vector<DataFile>();
  if (is_everywhere) {
    const absl::Status scanned =
        file_index::ScanAll(table, table.version(), [&](const DataFile& file) {
          return keep_unless_removed(file) ? absl::OkStatus() : StopVisiting();
        });
    if (!IsStopVisiting(scanned)) RETURN_IF_ERROR(scanned);
  } else {
    RETURN_IF_ERROR(file_index::InPartition(table, partition, /*data=*/true, table.version(),
                                            keep_unless_removed));
  }
  std::vector<DataFile> found;
  std::ranges::copy_if(deletes->files(), std::back_inserter(found),
                       [&](const DataFile& file) { return unused.contains(&file); });
  return found;
}

}  // namespace

absl::StatusOr<std::vector<DataFile>> FindUnusedDeletes(const TableState& table,
                                                        const conflict::Change& change) {
  std::set<std::string> partitions;
  DataChange data;
  for (const DataFile& file : change.removed) {
    if (!file.is_data()) continue;
    partitions.insert(PartitionKey(file));
    data.removed.insert(file.path);
  }
  for (const DataFile& file : change.added) {
    // Only the files of a rewrite can be older than a delete that is in the table.
    if (!file.is_data() || !change.is_rewrite()) continue;
    data.added.push_back(file);
    data.added.back().sequence_number = change.planned_sequence_number;
  }
  std::vector<DataFile> unused;
  for (const std::string& partition : partitions) {
    ASSIGN_OR_RETURN(std::vector<DataFile> found,
                     FindInPartition(table, *change.table, partition, data));
    std::ranges::move(found, std::back_inserter(unused));
  }
  return unused;
}

absl::StatusOr<std::vector<DataFile>> FindUnusedDeletes(const TableState& table,
                                                        const iceberg::TableDefinition& definition,
                                                        const std::string& partition) {
  return FindInPartition(table, definition, partition, {});
}

}  // namespace firn::catalog
