// Encodes manifests and manifest lists in the table's format.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/iceberg/avro/writer.h"
#include "common/iceberg/manifests/manifest.h"
#include "common/iceberg/metadata/metadata.h"

namespace firn::iceberg {

// Fails unless manifests can be written for the spec, which needs a known type for every field.
absl::Status CheckWritable(const TableDefinition& table, int32_t spec_id);

// Builds one manifest in memory.
class ManifestWriter {
 public:
  // `manifest` gives the path, spec, content, snapshot id and sequence number. Its spec must pass
  // CheckWritable.
  ManifestWriter(const TableDefinition& table, ManifestFile manifest);

  // A new writer for `manifest`, which has the same spec and content as this one's. This one must
  // be empty. It is quicker than the constructor, which makes the file's header.
  ManifestWriter CloneFor(ManifestFile manifest) const;

  // The entry's partition values must fit the spec.
  void Add(const ManifestEntry& entry);

  int64_t entries() const { return manifest_.live_files() + manifest_.deleted.files; }
  size_t size() const { return file_.size(); }

  struct Result {
    ManifestFile manifest;
    std::string contents;
  };
  Result Finish();

 private:
  struct PartitionColumn {
    Type type;
    bool has_null = false;
    bool has_nan = false;
    Literal lower;
    Literal upper;

    void Include(const Literal& value);
    FieldSummary Summary() const;
  };

  void EncodeFile(const DataFile& file, avro::Encoder& out);

  int format_version_;
  ManifestFile manifest_;
  std::vector<PartitionColumn> partition_;
  avro::FileWriter file_;
};

// Encodes the manifest list of `snapshot`. Each of `manifests` must have `counted` set.
std::string WriteManifestList(int format_version, const Snapshot& snapshot,
                              const std::vector<ManifestFile>& manifests);

}  // namespace firn::iceberg
