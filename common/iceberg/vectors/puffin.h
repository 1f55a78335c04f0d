// Deletion vectors in Puffin files.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/iceberg/values/data_file.h"
#include "common/iceberg/vectors/positions.h"

namespace firn::iceberg {

// Reads the deletion vector that `vector` describes from the `contents` of its file. Neither need
// be trusted.
absl::StatusOr<Positions> ReadVector(absl::string_view contents, const DataFile& vector);

struct PuffinFile {
  DataFile vector;
  std::string contents;
};

// Encodes a file for `path` that has one vector, which deletes `positions` from `data`.
PuffinFile WriteVector(std::string path, const DataFile& data, const Positions& positions);

}  // namespace firn::iceberg
