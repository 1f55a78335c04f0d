#pragma once

#include <string>

#include "server/catalog/context.h"

namespace firn::catalog {

// A pointer commit whose metadata file is durable, ready for the pipeline.
class PointerMove {
 public:
  // `info` gives the commit's id, writer and base. Fails if the metadata has a location or a
  // property that this server cannot accept.
  static absl::StatusOr<PointerMove> Prepare(const Context& context, MetadataFile file,
                                             v1::CommitInfo info, std::string digest);

  const MetadataFile& file() const { return file_; }
  // The table's, in canonical form.
  const std::string& location() const { return location_; }

  // What the move does to a table whose `main` is at `before`.
  v1::Operation Classify(const records::SnapshotFiles& before) const;

  // Has the indexer read every manifest, and so find any file that no longer fits the definition
  // before a file commit is accepted on top of it.
  void RequireFullIndexing() { full_indexing_ = true; }

  // The table's metadata must be current.
  absl::Status Apply(TableEdit& table, v1::Operation operation, absl::Time now) const;

  // The table once the move has landed as `version`.
  v1::Table Describe(const v1::TableName& name, int64_t version) const;

 private:
  PointerMove() = default;

  absl::Status Redefine(TableEdit& table) const;

  MetadataFile file_;
  v1::CommitInfo info_;
  std::string digest_;
  std::string location_;
  records::Definition definition_;
  bool full_indexing_ = false;
};

// Fails unless the table may have its location and files can be written there, as the publisher
// must.
absl::Status CheckNewLocation(Context& context, const iceberg::TableDefinition& table);

}  // namespace firn::catalog
