#include "tests/sim/rows/lake.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/iceberg/vectors/puffin.h"
#include "common/util/text_file.h"
#include "tests/support/testing.h"

namespace firn::model {
namespace {

void DescribeKeys(const std::set<int>& keys, bool with_stats, v1::ContentFile& file) {
  if (file.spec_id() != kUnpartitioned) {
    file.add_partition()->set_long_value(PartitionOf(file.spec_id(), *keys.begin()));
  }
  if (!with_stats) return;
  v1::ColumnStats& stats = *file.add_columns();
  stats.set_field_id(1);
  stats.set_null_count(0);
  stats.mutable_lower_bound()->set_long_value(*keys.begin());
  stats.mutable_upper_bound()->set_long_value(*keys.rbegin());
}

constexpr std::string_view kPuffinMagic = "PFA1";

std::string Load(const std::string& path) {
  std::ostringstream stream;
  if (stream << std::ifstream(LocalPath(path), std::ios::binary).rdbuf()) return stream.str();
  throw std::runtime_error(path + " is missing");
}

void Store(const std::string& path, const std::string& contents) {
  std::filesystem::create_directories(std::filesystem::path(LocalPath(path)).parent_path());
  std::ofstream(LocalPath(path), std::ios::binary) << contents;
}

}  // namespace

int PartitionOf(int spec, int key) {
  if (spec == kUnpartitioned) return 0;
  return spec == kByRegion ? key / kKeysPerRegion : key - (key % 5);
}

v1::ContentFile Lake::Keep(Contents contents, int spec) {
  v1::ContentFile file;
  file.set_path(folder_ + "/f" + std::to_string(written_++));
  Store(file.path(), file.path());
  file.set_spec_id(spec);
  file.set_record_count(std::ssize(contents.rows) + std::ssize(contents.keys) +
                        std::ssize(contents.positions));
  files_.emplace(file.path(), std::move(contents));
  return file;
}

v1::ContentFile Lake::WriteData(int spec, const std::vector<Row>& rows, bool with_stats) {
  v1::ContentFile file = Keep({.rows = rows}, spec);
  std::set<int> keys;
  for (const Row& row : rows) keys.insert(row.key);
  DescribeKeys(keys, with_stats, file);
  return file;
}

v1::ContentFile Lake::WriteEqualityDeletes(int spec, const std::set<int>& keys) {
  v1::ContentFile file = Keep({.keys = keys}, spec);
  file.set_content(v1::FILE_CONTENT_EQUALITY_DELETES);
  file.add_equality_field_ids(1);
  DescribeKeys(keys, /*with_stats=*/true, file);
  return file;
}

v1::ContentFile Lake::WritePositionDeletes(const v1::ContentFile& data,
                                           std::set<Position> positions, bool vector, bool naming) {
  iceberg::Positions bitmap;
  for (const auto& [path, position] : positions) bitmap.Add(static_cast<int64_t>(position));
  v1::ContentFile file = Keep({.positions = std::move(positions)}, data.spec_id());
  file.set_content(v1::FILE_CONTENT_POSITION_DELETES);
  *file.mutable_partition() = data.partition();
  if (naming || vector) file.set_referenced_data_file(data.path());
  if (vector) {
    file.set_format(v1::FILE_FORMAT_PUFFIN);
    const auto [described, contents] = WriteVector(file.path(), {.path = data.path()}, bitmap);
    Store(file.path(), contents);
    file.set_content_offset(described.content_offset.value_or(0));
    file.set_content_size_bytes(described.content_size_bytes.value_or(0));
  }
  return file;
}

void Lake::DeleteAllBut(const std::set<std::string>& kept, bool at_once) {
  for (const std::string& path : seen_) {
    if (kept.contains(path)) continue;
    deleted_.insert(path);
    if (at_once) std::filesystem::remove(LocalPath(path));
  }
}

v1::FileRef Lake::RefTo(const std::string& path) {
  v1::FileRef ref;
  ref.set_path(path);
  if (Load(path).starts_with(kPuffinMagic)) ref.set_content_offset(kPuffinMagic.size());
  return ref;
}

const std::vector<Row>& Lake::RowsOf(const std::string& path) const {
  if (deleted_.contains(path)) throw std::runtime_error(path + " has been deleted");
  return files_.at(path).rows;
}

// The delete file at `path`, which applies to the data file `target`.
const Lake::Contents& Lake::ContentsOf(const std::string& path, const std::string& target) const {
  if (files_.contains(path)) return files_.at(path);
  const std::string bytes = Load(path);
  if (!path.ends_with(".puffin")) return files_[path] = files_.at(bytes);
  // The bitmap follows the file's magic, a length and its own magic. A checksum ends the blob.
  const size_t end = bytes.find("PFA1{") - 4;
  Contents& contents = files_[path];
  Must(iceberg::Positions::Parse(bytes.substr(12, end - 12))).ForEach([&](int64_t position) {
    contents.positions.emplace(target, position);
  });
  return contents;
}

std::set<size_t> Lake::Deleted(const std::string& target,
                               const std::vector<std::string>& deletes) const {
  const std::vector<Row>& rows = RowsOf(target);
  std::set<size_t> deleted;
  for (const std::string& path : deletes) {
    const Contents& contents = ContentsOf(path, target);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (contents.keys.contains(rows[i].key) || contents.positions.contains({target, i})) {
        deleted.insert(i);
      }
    }
  }
  return deleted;
}

Found Lake::Read(const v1::PlanScanResponse::Task& task) {
  const std::string& path = task.data_file().path();
  seen_.insert(path);
  std::vector<std::string> deletes;
  for (const v1::ContentFile& file : task.delete_files()) deletes.push_back(file.path());
  const std::set<size_t> deleted = Deleted(path, deletes);
  Found found{task};
  for (size_t i = 0; i < RowsOf(path).size(); ++i) {
    if (!deleted.contains(i)) found.live.emplace(RowsOf(path)[i], i);
  }
  return found;
}

}  // namespace firn::model
