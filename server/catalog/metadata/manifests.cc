#include "server/catalog/metadata/manifests.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "common/iceberg/manifests/manifest_reader.h"
#include "common/util/status.h"
#include "common/util/text.h"
#include "server/base/limits.h"
#include "server/base/threads/parallel.h"

namespace firn::catalog {
namespace {

using iceberg::ManifestEntry;
using iceberg::ManifestFile;

absl::Status Unreadable(const std::string& path, const absl::Status& cause) {
  if (cause.ok() || absl::IsUnavailable(cause)) return cause;
  return absl::DataLossError(absl::StrCat(Quoted(path), " is unreadable: ", cause.message()));
}

template <typename Parse>
auto ReadAndParse(const warehouse::Warehouse& warehouse, const std::string& path,
                  const Parse& parse) -> decltype(parse("")) {
  const absl::StatusOr<std::string> contents = warehouse.Read(path, limits::kMaxFileBytes);
  if (!contents.ok()) return Unreadable(path, contents.status());
  auto parsed = parse(*contents);
  if (parsed.ok()) return parsed;
  return Unreadable(path, parsed.status());
}

}  // namespace

absl::Status ForEachEntry(const warehouse::Warehouse& warehouse,
                          const iceberg::TableDefinition& table,
                          std::span<const ManifestFile> manifests, EntryVisitor visit,
                          IfLost if_lost) {
  using Contents = absl::StatusOr<std::string>;
  const auto fail = [&](const ManifestFile& manifest, const absl::Status& cause) {
    const bool skips = if_lost == IfLost::kSkip && !absl::IsUnavailable(cause);
    return skips ? absl::OkStatus() : Unreadable(manifest.path, cause);
  };
  ParallelJobs<Contents> reads(std::clamp<size_t>(manifests.size(), 1, warehouse.parallelism()));
  for (const ManifestFile& manifest : manifests) {
    const auto read = [&] { return warehouse.Read(manifest.path, limits::kMaxFileBytes); };
    RETURN_IF_ERROR(reads.Add(read, [&](const Contents& contents) -> absl::Status {
      if (!contents.ok()) return fail(manifest, contents.status());
      absl::Status visited;
      const absl::Status parsed =
          ReadManifest(*contents, manifest, table, [&](ManifestEntry entry) {
            if (visited.ok()) visited = visit(std::move(entry), manifest);
          });
      RETURN_IF_ERROR(fail(manifest, parsed));
      return visited;
    }));
  }
  return reads.Finish();
}

absl::StatusOr<std::vector<ManifestFile>> ListAllManifests(const warehouse::Warehouse& warehouse,
                                                           const records::SnapshotFiles& snapshot) {
  std::vector<ManifestFile> manifests;
  if (!snapshot.manifest_list().empty()) {
    ASSIGN_OR_RETURN(manifests,
                     ReadAndParse(warehouse, snapshot.manifest_list(), iceberg::ReadManifestList));
  }
  for (const std::string& path : snapshot.manifests()) {
    const auto describe = [&](absl::string_view contents) {
      return iceberg::ManifestFileOf(path, contents, snapshot.snapshot_id());
    };
    ASSIGN_OR_RETURN(manifests.emplace_back(), ReadAndParse(warehouse, path, describe));
  }
  return manifests;
}

absl::StatusOr<std::vector<ManifestFile>> ListManifests(const warehouse::Warehouse& warehouse,
                                                        const iceberg::TableDefinition& table,
                                                        const records::SnapshotFiles& snapshot) {
  ASSIGN_OR_RETURN(std::vector<ManifestFile> manifests, ListAllManifests(warehouse, snapshot));
  for (ManifestFile& manifest : manifests) {
    if (manifest.counted) continue;
    manifest.added = manifest.existing = manifest.deleted = {};
    RETURN_IF_ERROR(ForEachEntry(warehouse, table, {&manifest, 1},
                                 [&](const ManifestEntry& entry, const ManifestFile&) {
                                   manifest.Count(entry);
                                   return absl::OkStatus();
                                 }));
    manifest.counted = true;
  }
  std::erase_if(manifests, [](const ManifestFile& manifest) { return manifest.live_files() == 0; });
  return manifests;
}

std::vector<ManifestFile> ManifestsNotIn(std::vector<ManifestFile> manifests,
                                         const std::vector<ManifestFile>& others) {
  absl::flat_hash_map<absl::string_view, std::optional<int64_t>> known;
  for (const ManifestFile& other : others) known.emplace(other.path, other.first_row_id);
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    const auto other = known.find(manifest.path);
    return other != known.end() && other->second == manifest.first_row_id;
  });
  return manifests;
}

absl::Status ForEachLiveEntry(const warehouse::Warehouse& warehouse,
                              const iceberg::TableDefinition& table,
                              std::span<const ManifestFile> manifests, EntryVisitor visit,
                              IfLost if_lost) {
  const auto visit_live = [&](ManifestEntry entry, const ManifestFile& in) {
    return entry.is_live() ? visit(std::move(entry), in) : absl::OkStatus();
  };
  return ForEachEntry(warehouse, table, manifests, visit_live, if_lost);
}

}  // namespace firn::catalog
