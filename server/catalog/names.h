// The rows that say what exists and where: shared by namespaces, tables and pointer commits.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/table_view.h"

namespace firn::catalog {

// Call before reading names or locations in a step that changes them. It makes such steps of
// different replicas conflict, so that every check-then-write is atomic.
absl::Status GuardNames(Transaction& transaction);

absl::StatusOr<records::Namespace> FindNamespace(const store::Reader& reader,
                                                 const wire::Namespace& name);

// Fails unless the namespace exists and has no such table.
absl::Status CheckNameIsFree(const store::Reader& reader, const v1::TableName& name);

// Fails if a table other than `uuid` has the canonical `location`, or one above or below it.
absl::Status CheckLocationIsFree(const store::Reader& reader, const std::string& location,
                                 const std::string& uuid);

// Adds a canonical location to those of the table, which keeps them all until it is dropped.
absl::Status ClaimLocation(TableEdit& table, const std::string& location);

struct NamePage {
  std::vector<std::string> names;
  std::string next_token;
};

// One page of what follows `prefix` in the keys that start with it.
absl::StatusOr<NamePage> ListNames(const store::Reader& reader, const std::string& prefix,
                                   int page_size, const std::string& page_token);

}  // namespace firn::catalog
