#include "server/catalog/names.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "server/base/limits.h"
#include "server/catalog/checks.h"

namespace firn::catalog {

absl::Status GuardNames(Transaction& transaction) {
  RETURN_IF_ERROR(transaction.Guard(keys::Generation()));
  ASSIGN_OR_RETURN(const auto found, FindRow<records::Number>(transaction, keys::Generation()));
  records::Number generation;
  generation.set_value(found ? found->value() + 1 : 1);
  transaction.Put(keys::Generation(), generation);
  return absl::OkStatus();
}

absl::StatusOr<records::Namespace> FindNamespace(const store::Reader& reader,
                                                 const wire::Namespace& name) {
  ASSIGN_OR_RETURN(auto record, FindRow<records::Namespace>(reader, keys::Namespace(name)));
  if (record) return *std::move(record);
  return absl::NotFoundError(absl::StrCat("Namespace does not exist: ", wire::ToString(name)));
}

absl::Status CheckNameIsFree(const store::Reader& reader, const v1::TableName& name) {
  RETURN_IF_ERROR(FindNamespace(reader, name.namespace_()).status());
  ASSIGN_OR_RETURN(const store::MaybeValue owner, reader.Get(keys::TableName(name)));
  if (!owner) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat("Table already exists: ", wire::ToString(name)));
}

absl::Status CheckLocationIsFree(const store::Reader& reader, const std::string& location,
                                 const std::string& uuid) {
  const auto check = [&](absl::string_view, const records::Owner& owner) -> absl::StatusOr<bool> {
    if (owner.table_uuid() == uuid) return true;
    return Invalid("location ", Quoted(location), " overlaps that of another table");
  };
  for (size_t slash = location.find('/'); slash != std::string::npos;
       slash = location.find('/', slash + 1)) {
    ASSIGN_OR_RETURN(const auto above,
                     FindRow<records::Owner>(reader, keys::Location(location.substr(0, slash))));
    if (above) RETURN_IF_ERROR(check("", *above).status());
  }
  return ScanRows<records::Owner>(reader, store::Range::Prefix(keys::Location(location)), check);
}

absl::Status ClaimLocation(TableEdit& table, const std::string& location) {
  if (std::ranges::count(table.head().locations(), location) > 0) return absl::OkStatus();
  RETURN_IF_ERROR(GuardNames(table.transaction()));
  RETURN_IF_ERROR(CheckLocationIsFree(table.reader(), location, table.uuid()));
  table.transaction().Put(keys::Location(location), OwnerRecord(table.uuid()));
  table.mutable_head().add_locations(location);
  return absl::OkStatus();
}

absl::StatusOr<NamePage> ListNames(const store::Reader& reader, const std::string& prefix,
                                   int page_size, const std::string& page_token) {
  ASSIGN_OR_RETURN(const int limit, PageSize(page_size));
  store::Range range = store::Range::Prefix(prefix);
  // A token is the key at which its page starts.
  if (!page_token.empty() && (!absl::WebSafeBase64Unescape(page_token, &range.begin) ||
                              !absl::StartsWith(range.begin, prefix))) {
    return Invalid("page_token is not from this listing");
  }
  NamePage page;
  size_t bytes = 0;
  RETURN_IF_ERROR(
      reader.Scan(range, store::Order::kAscending, [&](absl::string_view key, absl::string_view) {
        if (std::ssize(page.names) == limit || bytes >= limits::kMessageTargetBytes) {
          page.next_token = absl::WebSafeBase64Escape(key);
          return false;
        }
        bytes += key.size();
        page.names.emplace_back(key.substr(prefix.size()));
        return true;
      }));
  return page;
}

}  // namespace firn::catalog
