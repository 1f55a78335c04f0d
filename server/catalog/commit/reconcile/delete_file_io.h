#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/iceberg/vectors/positions.h"
#include "server/catalog/context/context.h"
#include "server/catalog/metadata/staged_metadata.h"
#include "server/warehouse/write_behind.h"

namespace firn::catalog {

// The vectors that one commit has read so far, so that its next attempt reads only newer ones.
using VectorCache = std::map<iceberg::FileId, iceberg::Positions>;

// All that one attempt at reconciling a commit does in the warehouse. UNAVAILABLE is an outage.
// INVALID_ARGUMENT names a file that cannot be used, or says that there are too many. The
// destructor deletes what has been written, unless Keep was called. Not thread-safe.
class DeleteFileIO {
 public:
  DeleteFileIO(Context& context, const iceberg::TableDefinition& table, VectorCache& cache);

  // Reads several vectors at once, for Read to return.
  absl::Status Prefetch(const std::vector<iceberg::DataFile>& vectors);
  // The result lasts as long as the cache.
  absl::StatusOr<const iceberg::Positions*> Read(const iceberg::DataFile& vector);

  // Each vector gets a file of its own, as Java's expiry deletes the file of any that is removed.
  absl::StatusOr<iceberg::DataFile> Write(const iceberg::DataFile& data,
                                          const iceberg::Positions& positions);
  // Returns the descriptions of the copies. Files that are copies of one another get only one.
  absl::StatusOr<std::vector<iceberg::DataFile>> Copy(const std::vector<iceberg::DataFile>& files);
  absl::Status CheckExist(const std::vector<iceberg::DataFile>& files) const;

  // Makes what has been written durable.
  absl::Status Sync();
  void Keep() { staged_.Keep(); }
  int64_t vectors_written() const { return vectors_written_; }

 private:
  using Contents = absl::StatusOr<std::string>;

  absl::Status Charge(const iceberg::DataFile& file, int64_t positions);
  Contents ReadWhole(const iceberg::DataFile& file) const;
  std::string NewPath(absl::string_view extension) const;
  absl::Status Store(const std::string& path, const std::string& contents);

  VectorCache& cache_;
  const std::string folder_;
  TableFileIO files_;
  StagedMetadata
      staged_;  // Destroyed after `writes_`, so it deletes nothing that is being written.
  warehouse::WriteBehind writes_{files_};
  int64_t bytes_read_ = 0;
  int64_t positions_read_ = 0;
  int64_t vectors_written_ = 0;
};

}  // namespace firn::catalog
