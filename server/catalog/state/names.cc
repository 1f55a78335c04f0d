#include "server/catalog/state/names.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "common/iceberg/encoding/error_type.h"
#include "server/base/limits.h"
#include "server/catalog/request/field_checks.h"

namespace firn::catalog {
namespace {

// "Table" or "View" if something has the name, and otherwise null.
absl::StatusOr<const char*> FindHolder(const store::Reader& reader, const v1::TableName& name) {
  RETURN_IF_ERROR(FindNamespace(reader, name.namespace_()).status());
  ASSIGN_OR_RETURN(const store::MaybeValue table, reader.Get(keys::TableName(name)));
  if (table) return "Table";
  ASSIGN_OR_RETURN(const store::MaybeValue view, reader.Get(keys::View(name)));
  return view ? "View" : nullptr;
}

}  // namespace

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
  return WithTag(
      absl::NotFoundError(absl::StrCat("Namespace does not exist: ", wire::ToString(name))),
      iceberg::ErrorType::kNoSuchNamespace);
}

// Clients match the wording of the errors of CheckNameIsFree and CheckCanRename.
absl::Status CheckNameIsFree(const store::Reader& reader, const v1::TableName& name, Kind wanted) {
  ASSIGN_OR_RETURN(const char* holder, FindHolder(reader, name));
  if (holder == nullptr) return absl::OkStatus();
  const bool alike = (absl::string_view(holder) == "View") == (wanted == Kind::kView);
  absl::Status taken = absl::AlreadyExistsError(absl::StrCat(
      holder, alike ? "" : " with same name", " already exists: ", wire::ToString(name)));
  if (alike && wanted == Kind::kTable) {
    return WithTag(taken, iceberg::ErrorType::kTableAlreadyExists);
  }
  return taken;
}

absl::Status CheckNameWouldBeFree(const store::Reader& reader, const v1::TableName& name,
                                  Kind wanted) {
  RETURN_IF_ERROR(CheckName(name, "name"));
  const absl::Status status = CheckNameIsFree(reader, name, wanted);
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::Status CheckCanRename(const store::Reader& reader, const v1::TableName& from,
                            const v1::TableName& to) {
  ASSIGN_OR_RETURN(const char* holder, FindHolder(reader, to));
  if (holder == nullptr) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat("Cannot rename ", wire::ToString(from), " to ",
                                               wire::ToString(to), ". ", holder,
                                               " already exists"));
}

absl::Status CheckUuidIsFree(const store::Reader& reader, const std::string& uuid) {
  ASSIGN_OR_RETURN(const auto table, FindRow<records::Head>(reader, keys::Table(uuid).Head()));
  ASSIGN_OR_RETURN(const store::MaybeValue view, reader.Get(keys::ViewUuid(uuid)));
  if (!table && !view) return absl::OkStatus();
  return absl::AlreadyExistsError(
      absl::StrCat("the UUID ", uuid, " is already registered, as a ", table ? "table" : "view"));
}

absl::StatusOr<NamePage> ListNames(const store::Reader& reader, const std::string& prefix,
                                   int page_size, const std::string& page_token,
                                   const std::function<bool(std::string)>& listed) {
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
        if (listed && !listed(std::string(key.substr(prefix.size())))) return true;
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

absl::StatusOr<v1::ListTablesResponse> ListMembers(const store::Store& store, Kind kind,
                                                   const v1::ListTablesRequest& request,
                                                   const AccessFilter& access) {
  const wire::Namespace& parent = request.namespace_();
  RETURN_IF_ERROR(CheckName(parent, "namespace"));
  ASSIGN_OR_RETURN(const auto snapshot, store.Snapshot());
  RETURN_IF_ERROR(FindNamespace(*snapshot, parent).status());
  const std::string prefix = kind == Kind::kView ? keys::ViewsIn(parent) : keys::TablesIn(parent);
  v1::TableName member;
  *member.mutable_namespace_() = parent;
  const auto named = [&](std::string name) -> const v1::TableName& {
    member.set_name(std::move(name));
    return member;
  };
  ASSIGN_OR_RETURN(const NamePage page, ListNames(*snapshot, prefix, request.page_size(),
                                                  request.page_token(), [&](std::string name) {
                                                    return access.CanRead(named(std::move(name)));
                                                  }));
  v1::ListTablesResponse response;
  for (const std::string& name : page.names) *response.add_tables() = named(name);
  response.set_next_page_token(page.next_token);
  return response;
}

}  // namespace firn::catalog
