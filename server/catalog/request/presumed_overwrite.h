#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/iceberg/schema/definition.h"
#include "common/iceberg/values/data_file.h"
#include "firn/v1/files.pb.h"
#include "server/conflict/file_filter.h"

namespace firn::catalog {

// Guesses the filter of an append that may be an overwrite which matched no row. PyIceberg sends
// the same request for both, but validates the overwrite when it retries, so that the second of two
// such overwrites fails. Does no I/O.
//
// A filter that matched nothing is for rows that the table did not have. The guesses are each
// partition of the added files, each value that fills a column of such a file, and for an empty
// table each file's bounds. A wrong guess costs an appender one retry, by when the table has the
// rows.
class PresumedOverwrite {
 public:
  // The `added` files must fit `table`. `has_snapshot` says whether the table had any.
  PresumedOverwrite(const std::vector<iceberg::DataFile>& added,
                    const iceberg::TableDefinition& table, bool has_snapshot);

  // The keys of the partitions whose files RuleOut needs.
  std::vector<std::string> Partitions() const;

  // Drops the guesses that a data `file`, which the writer saw, might match. Returns whether its
  // partition has any left.
  bool RuleOut(const iceberg::DataFile& file);

  // Both are about the rows of any guess that is left.
  bool MightMatch(const iceberg::DataFile& file) const;
  v1::Predicate ToPredicate() const;

 private:
  struct Filter {
    v1::Predicate predicate;
    conflict::FileFilter compiled;
    bool needs_empty_partition = false;
  };
  struct Partition {
    std::vector<Filter> guesses;
    int files_seen = 0;
  };

  std::map<std::string, Partition> partitions_;
};

}  // namespace firn::catalog
