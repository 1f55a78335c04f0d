// Which delete files apply to which data files.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/iceberg/schema/definition.h"
#include "common/iceberg/values/data_file.h"

namespace firn::conflict {

// Whether `file` is an equality delete that applies to every partition.
bool IsGlobal(const iceberg::DataFile& file, const iceberg::TableDefinition& table);

// The keys of the partitions that hold the table's global equality deletes.
std::vector<std::string> GlobalPartitions(const iceberg::TableDefinition& table);

// An index of delete files, in which a look-up takes time in proportion to what it finds. The files
// and `table` must outlive it.
class DeleteSet {
 public:
  explicit DeleteSet(const iceberg::TableDefinition& table) : table_(table) {}

  // Adds a delete file. Does nothing if `file` is a data file.
  void Add(const iceberg::DataFile& file);
  void Clear();
  bool empty() const { return by_target_.empty() && by_partition_.empty() && global_.empty(); }

  // The delete files that apply to `data` by path, partition and key bounds, whatever their
  // sequence numbers.
  std::vector<const iceberg::DataFile*> ApplyingTo(const iceberg::DataFile& data) const;

  // The delete files that a reader of `data` must apply. Unlike ApplyingTo, this respects sequence
  // numbers, and leaves out position deletes that a deletion vector replaces.
  std::vector<const iceberg::DataFile*> ForScan(const iceberg::DataFile& data) const;

 private:
  using Files = std::vector<const iceberg::DataFile*>;

  const iceberg::TableDefinition& table_;
  absl::flat_hash_map<std::string, Files> by_target_;
  absl::flat_hash_map<std::string, Files> by_partition_;
  Files global_;
};

}  // namespace firn::conflict
