#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/iceberg/values/data_file.h"
#include "common/iceberg/vectors/positions.h"
#include "firn/v1/commit.pb.h"

namespace firn::conflict {

// Where a rewrite has put each row of its inputs. Does no I/O.
class RowMap {
 public:
  // Bounds the row that history keeps of a map at about 10 MB.
  static constexpr int64_t kMaxRuns = 1'000'000;

  // Fails if `message` is malformed, or copies a row twice.
  static absl::StatusOr<RowMap> Read(const v1::RowMap& message);

  // Fails unless the map's inputs and outputs are the data files that a rewrite has `removed` and
  // `added`, its runs lie within the inputs, and they fill the outputs.
  absl::Status CheckFits(const std::vector<iceberg::DataFile>& removed,
                         const std::vector<iceberg::DataFile>& added) const;

  // How many rows of the `input` the outputs have.
  int64_t RowsCopied(const std::string& input) const;

  using ByOutput = std::map<std::string, iceberg::Positions>;
  // Adds to `moved` where those `positions` of the `input` are now. Returns false if the rewrite
  // has left any of them out.
  bool Move(const std::string& input, const iceberg::Positions& positions, ByOutput& moved) const;
  void MoveAll(const std::string& input, ByOutput& moved) const;

 private:
  struct Run {
    int64_t from = 0;  // Positions in the input and in the output.
    int64_t to = 0;
    int64_t length = 0;
    size_t output = 0;
  };
  struct Output {
    std::string path;
    int64_t rows = 0;
  };

  const std::vector<Run>& RunsOf(const std::string& input) const;

  std::vector<Output> outputs_;
  absl::flat_hash_map<std::string, std::vector<Run>> runs_;  // By input, and sorted by `from`.
};

}  // namespace firn::conflict
