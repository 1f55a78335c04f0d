// Reads and guards the rows that hold the names of namespaces, tables and views.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "server/catalog/request/access_filter.h"
#include "server/catalog/state/table_state.h"

namespace firn::catalog {

// Call before reading names or locations in a step that changes them. It makes such steps of
// different replicas conflict, so that every check-then-write is atomic.
absl::Status GuardNames(Transaction& transaction);

absl::StatusOr<records::Namespace> FindNamespace(const store::Reader& reader,
                                                 const wire::Namespace& name);

// What a name belongs to. A table and a view cannot have the same name.
enum class Kind : uint8_t { kTable, kView };

// Fails unless the namespace of `name` exists and has no table or view of that name. `wanted` is
// the kind of object being created, which decides the wording of the error.
absl::Status CheckNameIsFree(const store::Reader& reader, const v1::TableName& name, Kind wanted);
// The same, but the namespace need not exist yet.
absl::Status CheckNameWouldBeFree(const store::Reader& reader, const v1::TableName& name,
                                  Kind wanted);
// Fails unless the namespace of `to` exists and has no table or view of that name.
absl::Status CheckCanRename(const store::Reader& reader, const v1::TableName& from,
                            const v1::TableName& to);

// Fails if a table or view has the UUID. Folders are claimed by UUID, so two objects with one UUID
// would count as one owner.
absl::Status CheckUuidIsFree(const store::Reader& reader, const std::string& uuid);

struct NamePage {
  std::vector<std::string> names;
  std::string next_token;
};

// Returns one page of names: the part after `prefix` of each key that starts with it. A name that
// `listed` rejects is left out, and does not appear in the page token either.
absl::StatusOr<NamePage> ListNames(const store::Reader& reader, const std::string& prefix,
                                   int page_size, const std::string& page_token,
                                   const std::function<bool(std::string name)>& listed = nullptr);

// One page of the tables, or the views, of a namespace.
absl::StatusOr<v1::ListTablesResponse> ListMembers(const store::Store& store, Kind kind,
                                                   const v1::ListTablesRequest& request,
                                                   const AccessFilter& access);

}  // namespace firn::catalog
