#include "server/catalog/manifests.h"

#include "iceberg/manifest_reader.h"
#include "server/base/limits.h"
#include "util/status.h"
#include "util/text.h"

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

absl::Status ForEachEntry(const warehouse::Warehouse& warehouse,
                          const iceberg::TableDefinition& table, const ManifestFile& manifest,
                          absl::FunctionRef<void(ManifestEntry)> visit) {
  const absl::StatusOr<std::string> contents = warehouse.Read(manifest.path, limits::kMaxFileBytes);
  return Unreadable(manifest.path, contents.ok() ? ReadManifest(*contents, manifest, table, visit)
                                                 : contents.status());
}

}  // namespace

absl::StatusOr<std::vector<ManifestFile>> ListManifests(const warehouse::Warehouse& warehouse,
                                                        const iceberg::TableDefinition& table,
                                                        const records::SnapshotFiles& snapshot) {
  std::vector<ManifestFile> manifests;
  if (!snapshot.manifest_list().empty()) {
    ASSIGN_OR_RETURN(manifests,
                     ReadAndParse(warehouse, snapshot.manifest_list(), iceberg::ReadManifestList));
  }
  for (const std::string& path : snapshot.manifests()) {
    const auto describe = [&](absl::string_view contents) {
      return iceberg::DescribeManifest(path, contents, snapshot.snapshot_id());
    };
    ASSIGN_OR_RETURN(manifests.emplace_back(), ReadAndParse(warehouse, path, describe));
  }
  for (ManifestFile& manifest : manifests) {
    if (manifest.counted) continue;
    manifest.added = manifest.existing = manifest.deleted = {};
    RETURN_IF_ERROR(ForEachEntry(warehouse, table, manifest,
                                 [&](const ManifestEntry& entry) { manifest.Count(entry); }));
    manifest.counted = true;
  }
  std::erase_if(manifests, [](const ManifestFile& manifest) { return manifest.live_files() == 0; });
  return manifests;
}

absl::Status ForEachLiveEntry(const warehouse::Warehouse& warehouse,
                              const iceberg::TableDefinition& table, const ManifestFile& manifest,
                              absl::FunctionRef<absl::Status(ManifestEntry)> visit) {
  absl::Status visited;
  RETURN_IF_ERROR(ForEachEntry(warehouse, table, manifest, [&](ManifestEntry entry) {
    if (visited.ok() && entry.is_live()) visited = visit(std::move(entry));
  }));
  return visited;
}

}  // namespace firn::catalog
