// Rows, and the files that hold them. Deletion vectors are real. Any other file holds only its own
// path, by which its contents are found in memory, as are those of a copy.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "firn/v1/catalog.pb.h"

namespace firn::model {

// Keys count from zero. The column `region` is the key's tens, so a row never changes its region.
inline constexpr int kKeys = 30;
inline constexpr int kKeysPerRegion = 10;

// The table's specs, by id.
enum Spec : uint8_t { kUnpartitioned, kByRegion, kByFives };

struct Row {
  int id = 0;  // An update makes a new row, with an id of its own.
  int key = 0;
  uint64_t value = 0;

  auto operator<=>(const Row&) const = default;
};

using Rows = std::set<Row>;

// Where a row is.
using Position = std::pair<std::string, size_t>;

// What a reader finds in one data file.
struct Found {
  v1::PlanScanResponse::Task task;
  std::map<Row, size_t> live;  // With their positions.
};

// The partition of a key; zero if there are none.
int PartitionOf(int spec, int key);

class Lake {
 public:
  explicit Lake(std::string folder) : folder_(std::move(folder)) {}

  // All rows are of one partition.
  v1::ContentFile WriteData(int spec, const std::vector<Row>& rows, bool with_stats);
  v1::ContentFile WriteEqualityDeletes(int spec, const std::set<int>& keys);
  // In the partition of `data`, which it names unless `naming` is false.
  v1::ContentFile WritePositionDeletes(const v1::ContentFile& data, std::set<Position> positions,
                                       bool vector, bool naming);

  // Has an engine delete the data files that it has seen in the table, except for the `kept`.
  // Reading one then throws. Unless `at_once`, the engine has not got round to it yet.
  void DeleteAllBut(const std::set<std::string>& kept, bool at_once);

  static v1::FileRef RefTo(const std::string& path);
  const std::vector<Row>& RowsOf(const std::string& path) const;
  // The positions in one data file that any of `deletes` deletes.
  std::set<size_t> Deleted(const std::string& target,
                           const std::vector<std::string>& deletes) const;
  Found Read(const v1::PlanScanResponse::Task& task);

 private:
  struct Contents {
    std::vector<Row> rows;
    std::set<int> keys;
    std::set<Position> positions;
  };

  v1::ContentFile Keep(Contents contents, int spec);

  const Contents& ContentsOf(const std::string& path, const std::string& target) const;

  std::string folder_;
  int written_ = 0;
  mutable std::map<std::string, Contents> files_;  // The server's own are added when first read.
  std::set<std::string> seen_;
  std::set<std::string> deleted_;
};

}  // namespace firn::model
