#include "server/catalog/commit/file/unused_deletes.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "common/util/status.h"
#include "server/catalog/file_index/file_index.h"
#include "server/conflict/deletes.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;
using Paths = absl::flat_hash_set<std::string>;

// Whether `deletes` is new enough to apply to a data file with that sequence number.
bool MayApply(const DataFile& deletes, int64_t data_sequence_number) {
  return deletes.content == iceberg::Content::kEqualityDeletes
             ? deletes.sequence_number > data_sequence_number
             : deletes.sequence_number >= data_sequence_number;
}

absl::StatusOr<std::vector<DataFile>> FindInPartition(const TableState& table,
                                                      const conflict::Change& change,
                                                      const std::string& partition,
                                                      const Paths& removed) {
  std::vector<DataFile> deletes;
  RETURN_IF_ERROR(file_index::InPartition(
      table, partition, /*data=*/false, table.version(), [&](DataFile file) {
        // A global delete applies to the partitions of other specs too.
        if (!table.head().has_had_several_specs() || !conflict::IsGlobal(file, *change.table)) {
          deletes.push_back(std::move(file));
        }
        return true;
      }));
  if (deletes.empty()) return deletes;

  int64_t oldest_kept =
      change.is_rewrite() ? change.planned_sequence_number : std::numeric_limits<int64_t>::max();
  RETURN_IF_ERROR(file_index::InPartition(
      table, partition, /*data=*/true, table.version(), [&](const DataFile& file) {
        if (!removed.contains(file.path)) oldest_kept = std::min(oldest_kept, file.sequence_number);
        return true;
      }));
  std::erase_if(deletes, [&](const DataFile& file) { return MayApply(file, oldest_kept); });
  return deletes;
}

}  // namespace

absl::StatusOr<std::vector<DataFile>> FindUnusedDeletes(const TableState& table,
                                                        const conflict::Change& change) {
  std::set<std::string> partitions;
  Paths removed;
  for (const DataFile& file : change.removed) {
    if (!file.is_data()) continue;
    partitions.insert(PartitionKey(file));
    removed.insert(file.path);
  }
  std::vector<DataFile> unused;
  for (const std::string& partition : partitions) {
    ASSIGN_OR_RETURN(std::vector<DataFile> found,
                     FindInPartition(table, change, partition, removed));
    std::ranges::move(found, std::back_inserter(unused));
  }
  return unused;
}

}  // namespace firn::catalog
