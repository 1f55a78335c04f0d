#include "server/catalog/table_rows.h"

#include "server/catalog/names.h"

namespace firn::catalog {
namespace {

// The head of a table just before its first commit.
absl::StatusOr<records::Head> Begin(Transaction& transaction, const v1::TableName& name,
                                    const std::string& uuid) {
  RETURN_IF_ERROR(CheckUuidIsFree(transaction, uuid));
  ASSIGN_OR_RETURN(const auto tombstone,
                   FindRow<records::Tombstone>(transaction, keys::Tombstone(uuid)));
  if (tombstone && !tombstone->purge_locations().empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the table with UUID ", uuid, " is being purged"));
  }
  if (tombstone) transaction.Delete(keys::Tombstone(uuid));
  const int64_t last_version = tombstone ? tombstone->last_version() : 0;
  records::Head head;
  head.set_uuid(uuid);
  *head.mutable_name() = name;
  head.set_version(last_version);
  head.set_published_version(last_version);
  head.set_indexed_version(last_version);
  head.set_oldest_version(last_version + 1);
  return head;
}

}  // namespace

absl::StatusOr<int64_t> AddTable(Transaction& transaction, const v1::TableName& name,
                                 const PointerMove& move, absl::Time now) {
  const std::string& uuid = move.file().metadata->definition.uuid;
  RETURN_IF_ERROR(GuardNames(transaction));
  RETURN_IF_ERROR(CheckNameIsFree(transaction, name, Kind::kTable));
  ASSIGN_OR_RETURN(records::Head head, Begin(transaction, name, uuid));
  TableEdit table(transaction, std::move(head));
  RETURN_IF_ERROR(move.Apply(table, now));
  table.Save();
  transaction.Put(keys::TableName(name), OwnerRecord(uuid));
  return table.version();
}

absl::Status RemoveTable(TableEdit& table, bool purge) {
  Transaction& transaction = table.transaction();
  const records::Head& head = table.head();
  RETURN_IF_ERROR(GuardNames(transaction));
  records::Tombstone tombstone;
  tombstone.set_last_version(head.version());
  if (purge) {
    *tombstone.mutable_purge_locations() = head.locations();
    transaction.Put(keys::Pending(table.uuid()), OwnerRecord(table.uuid()));
  } else {
    tombstone.set_metadata_location(head.metadata_location());
    for (const std::string& location : head.locations()) {
      transaction.Delete(keys::Location(location));
    }
    transaction.Delete(keys::Pending(table.uuid()));
  }
  transaction.Put(keys::Tombstone(table.uuid()), tombstone);
  transaction.Delete(keys::TableName(head.name()));
  transaction.Clear(table.keys().All());
  return absl::OkStatus();
}

}  // namespace firn::catalog
