#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>

#include "server/catalog/state/table_state.h"
#include "server/conflict/deletes.h"

namespace firn::catalog {

// The delete files that can apply to the data files of some partitions, at one version.
class DeletesAt {
 public:
  // Reads those of the `partitions`, and the global ones. `definition` must outlive the result.
  static absl::StatusOr<std::unique_ptr<const DeletesAt>> Read(
      const TableState& table, const iceberg::TableDefinition& definition,
      const std::set<std::string>& partitions, int64_t version);

  explicit DeletesAt(const iceberg::TableDefinition& definition) : set_(definition) {}

  const std::deque<iceberg::DataFile>& files() const { return files_; }
  const conflict::DeleteSet& set() const { return set_; }

 private:
  std::deque<iceberg::DataFile> files_;
  conflict::DeleteSet set_;
};

}  // namespace firn::catalog
