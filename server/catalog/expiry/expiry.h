#pragma once

#include <string>
#include <vector>

#include "common/iceberg/metadata/metadata.h"
#include "common/iceberg/metadata/metadata_builder.h"
#include "server/catalog/context/store_context.h"

namespace firn::catalog {

// How long the files of an expired snapshot stay, for readers that loaded the table before.
absl::Duration ExpiryGrace(const Options& options, const iceberg::TableDefinition& table);

// Convert between a time and a due time as the head stores it, where zero means never.
absl::Time DueTime(int64_t micros);
int64_t DueMicros(absl::Time time);

// The path in a statistics file's JSON.
std::string PathOf(const iceberg::Statistics& file);

// Call in a step. No expiry would ever find a file that no snapshot lists, so this queues it, to be
// deleted once `version` is the oldest in history. Does nothing unless the server expires the
// table's snapshots.
void QueueUnlistedFile(const StoreContext& context, const iceberg::TableDefinition& definition,
                       const std::string& path, int64_t version, TableEdit& table);

// The snapshots and refs that one new metadata file leaves out.
class Expiry {
 public:
  // Removes from `builder` the snapshots and refs that have expired. The newest `spared` snapshots
  // of `main` always stay.
  Expiry(const StoreContext& context, iceberg::MetadataBuilder& builder, int64_t spared = 0);

  bool empty() const { return empty_; }

  // Call in the step that moves the pointer to the new metadata file. Queues the expired snapshots
  // for deletion/expired_files.h, and sets when the next expiry is due.
  void Record(TableEdit& table) const;

 private:
  bool empty_;
  std::vector<records::Expired> expired_;
  absl::Time grace_end_;
  absl::Time next_;
};

}  // namespace firn::catalog
