#include "server/catalog/publisher/manifest_layout.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace firn::catalog {
namespace {

// An entry has a path, and statistics for each column. Engines keep them for 100 columns at most.
constexpr int64_t kWorkPerPath = 200;
constexpr int64_t kWorkPerColumn = 40;
constexpr int64_t kMaxColumnsWithStats = 100;

constexpr int64_t kFullWork = int64_t{2} << 20;
constexpr int64_t kFewestFullEntries = 1024;
constexpr int64_t kChurnWork = int64_t{64} << 10;

// The length of a UUID's text, after which a manifest's name says its kind.
constexpr size_t kUuidChars = 36;

}  // namespace

ManifestSizes::ManifestSizes(const iceberg::TableDefinition& table)
    : work_per_entry(kWorkPerPath + (kWorkPerColumn * std::min<int64_t>(table.last_column_id,
                                                                        kMaxColumnsWithStats))),
      full_entries(std::max(kFullWork / work_per_entry, kFewestFullEntries)),
      churn_entries(kChurnWork / work_per_entry) {}

std::string ManifestName(const std::string& uuid, int number, bool is_churn) {
  return absl::StrCat(uuid, is_churn ? "-c" : "-m", number, ".avro");
}

bool IsChurnManifest(const iceberg::ManifestFile& manifest) {
  const size_t kind = manifest.path.rfind('/') + 1 + kUuidChars;
  return kind < manifest.path.size() &&
         absl::StartsWith(absl::string_view(manifest.path).substr(kind), "-c");
}

size_t HashOf(const iceberg::DataFile& file) {
  return absl::HashOf(file.path, file.content_offset);
}

ManifestLayout::ManifestLayout(int64_t snapshot_id, int64_t version,
                               const std::vector<iceberg::ManifestFile>& manifests,
                               ManifestContents& contents)
    : snapshot_id_(snapshot_id), version_(version), is_marked_(manifests.size()) {
  for (const iceberg::ManifestFile& each : manifests) {
    manifests_.push_back({each.holds_deletes, each.min_sequence_number, each.sequence_number,
                          each.live_files(), contents.Find(each.path)});
  }
}

size_t ManifestLayout::bytes() const {
  size_t bytes = sizeof(*this);
  for (const Manifest& each : manifests_) {
    bytes += sizeof(each) + (each.hashes != nullptr ? each.hashes->size() * sizeof(size_t) : 0);
  }
  return bytes;
}

ManifestLayout::Place ManifestLayout::Find(const iceberg::DataFile& file) const {
  const size_t hash = HashOf(file);
  Place place;
  for (size_t i = 0; i < manifests_.size(); ++i) {
    const Manifest& each = manifests_[i];
    if (each.holds_deletes == file.is_data() || file.sequence_number < each.min_sequence_number ||
        file.sequence_number > each.sequence_number) {
      continue;
    }
    if (each.hashes == nullptr) {
      place.may_be_unread = true;
    } else if (std::ranges::binary_search(*each.hashes, hash)) {
      return {.manifest = i};
    }
  }
  return place;
}

}  // namespace firn::catalog
