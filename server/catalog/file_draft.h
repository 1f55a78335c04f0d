#pragma once

#include <string>

#include "server/catalog/engine_snapshot.h"
#include "server/catalog/table_view.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// What a file commit writes, as far as it can be made before its place in the log is known.
class FileDraft {
 public:
  // `change` must outlive it. `engine` may be null.
  FileDraft(const v1::CommitRequest& request, const conflict::Change& change,
            const EngineSnapshot* engine);

  // Logs and indexes the commit as the table's next version.
  absl::Status Apply(TableEdit& table, const std::string& digest, absl::Time now) const;

 private:
  const conflict::Change* change_;
  records::LogEntry entry_;
  records::Delta delta_;
};

}  // namespace firn::catalog
