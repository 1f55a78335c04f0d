#include "iceberg/manifest.h"

#include "util/arithmetic.h"

namespace firn::iceberg {

int64_t ManifestFile::live_rows() const { return SaturatingAdd(added.rows, existing.rows); }

void ManifestFile::Count(const ManifestEntry& entry) {
  Tally* tally = &deleted;
  if (entry.is_live()) tally = entry.status == EntryStatus::kAdded ? &added : &existing;
  ++tally->files;
  tally->rows = SaturatingAdd(tally->rows, entry.file.record_count);
}

}  // namespace firn::iceberg
