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
// partition of the added files, and the range of each column of such a file. A range counts only
// against a file that spans all of it, as that of another run of the same load does: appenders'
// ranges of time nearly always overlap in part. A wrong guess costs an appender one retry, by when
// the table has the rows.
class PresumedOverwrite {
 public:
  // The `added` files must fit `table`.
  PresumedOverwrite(const std::vector<iceberg::DataFile>& added,
                    const iceberg::TableDefinition& table);

  // The keys of the partitions whose files RuleOut needs.
  std::vector<std::string> Partitions() const;

  // Drops the guesses that a data `file`, which the writer saw, might match. Returns whether more
  // files of its partition are wanted.
  bool RuleOut(const iceberg::DataFile& file);

  // Both pick out the files of another overwrite, by any guess that is left.
  bool MightMatch(const iceberg::DataFile& file) const;
  v1::Predicate ToPredicate() const;

 private:
  struct Guess {
    conflict::FileFilter rows;  // The guessed filter.
    // Matches the files of another overwrite with that filter.
    v1::Predicate twin_predicate;
    conflict::FileFilter twin;
  };
  struct Partition {
    std::vector<Guess> guesses;
    int files_seen = 0;
  };

  std::map<std::string, Partition> partitions_;
};

}  // namespace firn::catalog
