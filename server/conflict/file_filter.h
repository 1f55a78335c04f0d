// Decides from partition values and column stats whether a file might match a predicate.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/iceberg/schema/definition.h"
#include "common/iceberg/values/data_file.h"
#include "server/conflict/expression.h"

namespace firn::conflict {

// A predicate compiled for testing files. It rules a file out only with proof; docs/conflicts.md
// lists what counts as proof. Immutable and cheap to copy.
class FileFilter {
 public:
  // A file whose spec is not among `specs` is checked by its stats alone.
  FileFilter(const Expression& predicate, const std::vector<iceberg::PartitionSpec>& specs);

  // Whether a data file might hold a matching row, or a delete file might delete one.
  bool MightMatch(const iceberg::DataFile& file) const;

  // The same for only some rows of the file, each of which is within one of `row_bounds`. If there
  // are none, that says nothing of the rows.
  bool MightMatch(const iceberg::DataFile& file,
                  const std::vector<std::vector<iceberg::ColumnStats>>& row_bounds) const;

  // Whether any file of the partition might match.
  bool MightMatch(int32_t spec_id, const std::vector<iceberg::Literal>& partition) const;

  // Given a partition that cannot match, returns a higher partition key that a scan can seek to. No
  // partition in between can match.
  std::string NextKey(int32_t spec_id, const std::vector<iceberg::Literal>& partition) const;

 private:
  struct Node;
  std::shared_ptr<const Node> root_;
};

}  // namespace firn::conflict
