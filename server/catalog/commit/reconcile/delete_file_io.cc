#include "server/catalog/commit/reconcile/delete_file_io.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "common/iceberg/manifests/manifest.h"
#include "common/iceberg/values/partition_key.h"
#include "common/iceberg/vectors/puffin.h"
#include "common/util/arithmetic.h"
#include "common/util/sha256.h"
#include "common/util/text.h"
#include "server/base/threads/parallel.h"
#include "server/catalog/request/properties.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;

// What one attempt may read. It bounds the attempt at a few seconds, and its memory.
constexpr int64_t kMaxBytesRead = int64_t{256} << 20;
constexpr int64_t kMaxPositionsRead = 2 * iceberg::Positions::kMaxParsed;
// A file may be this large whatever its `size_bytes` says, which readers of vectors do not need.
constexpr int64_t kSmallFileBytes = int64_t{1} << 20;

absl::Status Unusable(const std::string& path, const absl::Status& cause) {
  if (cause.ok() || absl::IsUnavailable(cause)) return cause;
  if (absl::IsNotFound(cause)) return Invalid(Quoted(path), " does not exist");
  return Invalid(Quoted(path), " cannot be used: ", cause.message());
}

}  // namespace

DeleteFileIO::DeleteFileIO(Context& context, const iceberg::TableDefinition& table,
                           VectorCache& cache)
    : cache_(cache),
      folder_(WriteFolder(context.warehouse, table, kDataPath, "data")),
      files_(context.WarehouseFor(table.uuid)),
      staged_(context.metadata_files) {}

absl::Status DeleteFileIO::Charge(const DataFile& file, int64_t positions) {
  bytes_read_ = SaturatingAdd(bytes_read_, file.size_bytes);
  positions_read_ = SaturatingAdd(positions_read_, positions);
  if (bytes_read_ <= kMaxBytesRead && positions_read_ <= kMaxPositionsRead) return absl::OkStatus();
  return Invalid("the delete files to read have over ", kMaxBytesRead, " bytes or ",
                 kMaxPositionsRead, " positions");
}

DeleteFileIO::Contents DeleteFileIO::ReadWhole(const DataFile& file) const {
  Contents contents = files_.Read(file.path, std::max(file.size_bytes, kSmallFileBytes));
  return contents.ok() ? contents : Unusable(file.path, contents.status());
}

absl::Status DeleteFileIO::Prefetch(const std::vector<DataFile>& vectors) {
  std::map<std::string, std::vector<const DataFile*>> by_path;
  for (const DataFile& vector : vectors) {
    if (!cache_.contains(vector.id())) by_path[vector.path].push_back(&vector);
  }
  ParallelJobs<Contents> reads(std::clamp<size_t>(by_path.size(), 1, files_.parallelism()));
  for (const auto& entry : by_path) {
    const std::vector<const DataFile*>& in_file = entry.second;
    int64_t count = 0;
    for (const DataFile* vector : in_file) count = SaturatingAdd(count, vector->record_count);
    RETURN_IF_ERROR(Charge(*in_file.front(), count));
    const auto parse = [&](const Contents& contents) -> absl::Status {
      RETURN_IF_ERROR(contents.status());
      for (const DataFile* vector : in_file) {
        absl::StatusOr<iceberg::Positions> positions = iceberg::ReadVector(*contents, *vector);
        RETURN_IF_ERROR(Unusable(vector->path, positions.status()));
        cache_.emplace(vector->id(), *std::move(positions));
      }
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(reads.Add([&] { return ReadWhole(*in_file.front()); }, parse));
  }
  return reads.Finish();
}

absl::StatusOr<const iceberg::Positions*> DeleteFileIO::Read(const DataFile& vector) {
  RETURN_IF_ERROR(Prefetch({vector}));
  return &cache_.at(vector.id());
}

std::string DeleteFileIO::NewPath(absl::string_view extension) const {
  return absl::StrCat(folder_, NewUuid(), "-deletes.", extension);
}

absl::Status DeleteFileIO::Store(const std::string& path, const std::string& contents) {
  staged_.Add(path);
  return Unusable(folder_, writes_.Write(path, contents));
}

absl::StatusOr<DataFile> DeleteFileIO::Write(const DataFile& data,
                                             const iceberg::Positions& positions) {
  iceberg::PuffinFile file = iceberg::WriteVector(NewPath("puffin"), data, positions);
  RETURN_IF_ERROR(Store(file.vector.path, file.contents));
  ++vectors_written_;
  return std::move(file.vector);
}

absl::StatusOr<std::vector<DataFile>> DeleteFileIO::Copy(const std::vector<DataFile>& files) {
  std::vector<DataFile> copies;
  std::set<std::tuple<std::string, std::string, int64_t, std::string, std::vector<int32_t>>> seen;
  ParallelJobs<Contents> reads(files_.parallelism());
  for (const DataFile& file : files) {
    RETURN_IF_ERROR(Charge(file, 0));
    const auto store = [&](const Contents& contents) -> absl::Status {
      RETURN_IF_ERROR(contents.status());
      const auto [key, is_new] =
          seen.emplace(Sha256(*contents), PartitionKey(file), file.sequence_number, file.target(),
                       file.equality_ids);
      if (!is_new) return absl::OkStatus();
      DataFile& copy = copies.emplace_back(file);
      copy.path = NewPath(
          absl::AsciiStrToLower(iceberg::kFileFormatNames[static_cast<size_t>(file.format)]));
      return Store(copy.path, *contents);
    };
    RETURN_IF_ERROR(reads.Add([&] { return ReadWhole(file); }, store));
  }
  RETURN_IF_ERROR(reads.Finish());
  return copies;
}

absl::Status DeleteFileIO::CheckExist(const std::vector<DataFile>& files) const {
  ParallelJobs<absl::Status> checks(files_.parallelism());
  for (const DataFile& file : files) {
    RETURN_IF_ERROR(CheckNotCancelled());
    RETURN_IF_ERROR(checks.Add([&] { return Unusable(file.path, files_.Size(file.path).status()); },
                               [](absl::Status found) { return found; }));
  }
  return checks.Finish();
}

absl::Status DeleteFileIO::Sync() {
  RETURN_IF_ERROR(Unusable(folder_, writes_.Flush()));
  return Unusable(folder_, staged_.Sync(files_));
}

}  // namespace firn::catalog
