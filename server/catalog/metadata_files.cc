#include "server/catalog/metadata_files.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "iceberg/metadata_json.h"
#include "server/base/limits.h"
#include "server/base/log.h"
#include "util/status.h"
#include "util/text.h"
#include "util/uuid.h"

namespace firn::catalog {
namespace {

// Marks the files that we may delete. Iceberg's libraries allow a word in this place.
constexpr char kOurSuffix[] = ".firn.metadata.json";
constexpr size_t kBytesPerJsonByte = 5;

MetadataFile Hold(std::string location, iceberg::TableMetadata metadata) {
  auto json = std::make_shared<const std::string>(ToJson(metadata));
  return {std::move(location), std::make_shared<const iceberg::TableMetadata>(std::move(metadata)),
          std::move(json)};
}

}  // namespace

absl::StatusOr<MetadataFile> MetadataFiles::Load(const std::string& location) {
  if (const auto cached = cache_.Find(location)) return *cached;
  // No limit: publishing may have grown the file past the one on what callers offer.
  const absl::StatusOr<std::string> contents = warehouse_.Read(location, SIZE_MAX);
  absl::StatusOr<iceberg::TableMetadata> parsed =
      contents.ok() ? iceberg::ParseTableMetadata(*contents) : contents.status();
  if (!parsed.ok()) {
    return absl::UnavailableError(
        absl::StrCat("metadata file ", Quoted(location), ": ", parsed.status().message()));
  }
  return Cache(Hold(location, *std::move(parsed)));
}

absl::StatusOr<MetadataFile> MetadataFiles::Accept(const std::string& location) {
  ASSIGN_OR_RETURN(const std::string contents, ReadOffered(warehouse_, location));
  ASSIGN_OR_RETURN(iceberg::TableMetadata metadata,
                   Within(iceberg::ParseTableMetadata(contents), "not valid table metadata"));
  // Not cached: if it is refused, the caller may write something else under the same name.
  cache_.Erase(location);
  return Hold(location, std::move(metadata));
}

absl::StatusOr<MetadataFile> MetadataFiles::Write(iceberg::TableMetadata metadata, int64_t version,
                                                  std::vector<std::string> manifests) {
  std::string location = NewMetadataLocation(MetadataFolder(metadata.definition), version);
  MetadataFile file = Hold(std::move(location), std::move(metadata));
  RETURN_IF_ERROR(WriteDurably(warehouse_, file.location, *file.json, std::move(manifests)));
  return Cache(std::move(file));
}

MetadataFile MetadataFiles::Cache(MetadataFile file) {
  cache_.Insert(file.location, file, file.json->size() * kBytesPerJsonByte);
  return file;
}

void MetadataFiles::Discard(const std::string& location) {
  cache_.Erase(location);
  if (const absl::Status deleted = warehouse_.Delete(location); !deleted.ok()) {
    log::Warning(deleted.message());
  }
}

void MetadataFiles::Retire(const MetadataFile& before, const iceberg::TableMetadata& after) {
  cache_.Erase(before.location);
  if (!after.definition.BoolProperty("write.metadata.delete-after-commit.enabled", true)) return;
  absl::flat_hash_set<absl::string_view> logged;
  for (const auto& entry : after.metadata_log) logged.insert(entry.file);
  const std::string folder = MetadataFolder(after.definition);
  for (const auto& entry : before.metadata->metadata_log) {
    if (!logged.contains(entry.file) && absl::StartsWith(entry.file, folder) &&
        absl::EndsWith(entry.file, kOurSuffix)) {
      Discard(entry.file);
    }
  }
}

absl::StatusOr<std::string> ReadOffered(warehouse::Warehouse& warehouse,
                                        const std::string& location) {
  absl::StatusOr<std::string> contents = warehouse.Read(location, limits::kMaxFileBytes);
  if (absl::IsNotFound(contents.status())) return Invalid(contents.status().message());
  if (contents.ok()) RETURN_IF_ERROR(warehouse.Sync({&location, 1}));
  return contents;
}

absl::Status WriteDurably(warehouse::Warehouse& warehouse, const std::string& location,
                          const std::string& contents, std::vector<std::string> others) {
  RETURN_IF_ERROR(warehouse.Write(location, contents));
  others.push_back(location);
  absl::Status synced = warehouse.Sync(others);
  if (!synced.ok()) warehouse.Delete(location).IgnoreError();
  return synced;
}

std::string NewMetadataLocation(const std::string& folder, int64_t version) {
  return absl::StrCat(folder, absl::Dec(version, absl::kZeroPad5), "-", NewUuid(), kOurSuffix);
}

std::string MetadataFolder(const iceberg::TableDefinition& table) {
  return absl::StrCat(absl::StripSuffix(table.location, "/"), "/metadata/");
}

records::SnapshotFiles FilesOf(const iceberg::Snapshot* snapshot) {
  records::SnapshotFiles files;
  if (snapshot == nullptr) return files;
  files.set_snapshot_id(snapshot->id);
  files.set_manifest_list(snapshot->manifest_list);
  files.mutable_manifests()->Assign(snapshot->manifests.begin(), snapshot->manifests.end());
  return files;
}

}  // namespace firn::catalog
