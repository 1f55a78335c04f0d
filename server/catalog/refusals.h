#pragma once

#include <string>

#include "server/base/lru_cache.h"
#include "server/catalog/sight.h"
#include "server/catalog/table_view.h"
#include "server/conflict/judge.h"

namespace firn::catalog {

// Turns broken rules into answers, and remembers the recent ones. Thread-safe.
class Refusals {
 public:
  // ABORTED or FAILED_PRECONDITION with a v1::Conflict, unless the store cannot be read.
  absl::Status Refuse(const TableView& table, const conflict::Violation& violation);

  // One that is out of sight is NOT_FOUND.
  absl::StatusOr<v1::GetConflictResponse> Get(const v1::GetConflictRequest& request,
                                              const Sight& sight);

 private:
  struct Refusal {
    v1::TableName table;
    v1::Conflict conflict;
  };

  LruCache<Refusal> recent_{size_t{16} << 20};
};

}  // namespace firn::catalog
