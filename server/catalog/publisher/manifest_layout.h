// The sizes of manifests, and which files they hold. The work of publishing is counted in bytes of
// manifest entries before compression, plus kWorkPerFile for each file that is read or written.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/iceberg/manifests/manifest.h"
#include "common/iceberg/schema/definition.h"
#include "server/base/lru_cache.h"

namespace firn::catalog {

inline constexpr int64_t kWorkPerFile = int64_t{32} << 10;

// How many entries Firn puts into a table's manifests. The wider the table, the fewer.
struct ManifestSizes {
  explicit ManifestSizes(const iceberg::TableDefinition& table);

  int64_t work_per_entry;
  // A full manifest. Its size bounds the cost of removing a file that has long been left alone.
  int64_t full_entries;
  // A churn manifest: a small one, for files near those that commits have lately removed.
  int64_t churn_entries;
};

// A churn manifest is known by its name, such as `UUID-c7.avro`. Others end as in `UUID-m7.avro`.
std::string ManifestName(const std::string& uuid, int number, bool is_churn);
bool IsChurnManifest(const iceberg::ManifestFile& manifest);

// The sorted hashes of the ids of a manifest's live files.
using FileHashes = std::vector<size_t>;
size_t HashOf(const iceberg::DataFile& file);
// A cache by manifest path. It saves reading a manifest only to learn that it lacks a file.
using ManifestContents = LruCache<FileHashes>;

// Which manifests of one snapshot hold which files, as far as this process knows. It tells a commit
// which manifests the next publish will have to rewrite for it. Thread-safe.
class ManifestLayout {
 public:
  // `snapshot_id` is the snapshot that has the `manifests`, and `version` is its version.
  ManifestLayout(int64_t snapshot_id, int64_t version,
                 const std::vector<iceberg::ManifestFile>& manifests, ManifestContents& contents);

  int64_t snapshot_id() const { return snapshot_id_; }
  int64_t version() const { return version_; }
  size_t bytes() const;

  struct Place {
    // The number of the manifest that holds the file, if one is known to.
    std::optional<size_t> manifest;
    // Whether a manifest that this process has not read might hold it.
    bool may_be_unread = false;
  };
  Place Find(const iceberg::DataFile& file) const;

  int64_t EntriesOf(size_t manifest) const { return manifests_[manifest].entries; }
  // Notes that a commit has removed a file of the manifest. Returns false if one had before.
  bool MarkForRewrite(size_t manifest) const { return !is_marked_[manifest].exchange(true); }

 private:
  struct Manifest {
    bool holds_deletes = false;
    int64_t min_sequence_number = 0;
    int64_t sequence_number = 0;
    int64_t entries = 0;
    std::shared_ptr<const FileHashes> hashes;  // Null if it has not been read.
  };

  int64_t snapshot_id_;
  int64_t version_;
  std::vector<Manifest> manifests_;
  mutable std::vector<std::atomic<bool>> is_marked_;
};

}  // namespace firn::catalog
