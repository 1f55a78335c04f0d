#include "server/catalog/tables.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "iceberg/metadata_builder.h"
#include "iceberg/schema_json.h"
#include "server/base/limits.h"
#include "server/base/log.h"
#include "server/catalog/names.h"
#include "server/catalog/pointer_move.h"
#include "server/catalog/properties.h"
#include "util/uuid.h"

namespace firn::catalog {
namespace {

// The UUID makes it the table's own, whatever takes the name later. The name is only a hint.
std::string DefaultLocation(const std::string& root, const v1::TableName& name,
                            const std::string& uuid) {
  std::string hint = wire::ToString(name).substr(0, 100);
  std::ranges::replace_if(hint, [](char c) { return !absl::ascii_isalnum(c) && c != '.'; }, '_');
  return absl::StrCat(root, "/", hint, "-", uuid);
}

absl::StatusOr<iceberg::NewTable> ReadNewTable(const v1::CreateTableRequest& request,
                                               const std::string& root) {
  if (request.schema_json().empty()) return Invalid("schema_json is required");
  RETURN_IF_ERROR(CheckMap(request.properties(), limits::kMaxPropertyBytes, "properties"));
  ASSIGN_OR_RETURN(iceberg::Schema schema,
                   Within(iceberg::ParseSchema(request.schema_json()), "schema_json"));
  iceberg::NewTable table{.uuid = NewUuid(),
                          .location = std::string(absl::StripSuffix(request.location(), "/")),
                          .schema = std::move(schema),
                          .properties = {request.properties().begin(), request.properties().end()}};
  if (request.location().empty()) {
    table.location = DefaultLocation(root, request.table(), table.uuid);
  }
  if (!request.partition_spec_json().empty()) {
    ASSIGN_OR_RETURN(table.spec, Within(iceberg::ParsePartitionSpec(request.partition_spec_json()),
                                        "partition_spec_json"));
    RETURN_IF_ERROR(Within(table.spec.CheckNew(table.schema), "partition_spec_json"));
  }
  if (!request.sort_order_json().empty()) {
    ASSIGN_OR_RETURN(table.sort_order,
                     Within(iceberg::ParseSortOrder(request.sort_order_json()), "sort_order_json"));
    RETURN_IF_ERROR(Within(table.sort_order.CheckNew(table.schema), "sort_order_json"));
  }
  return table;
}

// The head of a table just before its first commit.
absl::StatusOr<records::Head> Begin(Transaction& transaction, const v1::TableName& name,
                                    const std::string& uuid) {
  const std::string key = keys::Table(uuid).Head();
  ASSIGN_OR_RETURN(const auto twin, FindRow<records::Head>(transaction, key));
  if (twin) {
    return absl::AlreadyExistsError(absl::StrCat(
        "the table with UUID ", uuid, " is already registered as ", wire::ToString(twin->name())));
  }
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

absl::StatusOr<v1::CreateTableResponse> Tables::Create(const v1::CreateTableRequest& request) {
  RETURN_IF_ERROR(CheckName(request.table(), "table"));
  ASSIGN_OR_RETURN(const iceberg::NewTable table, ReadNewTable(request, context_.warehouse.root()));
  ASSIGN_OR_RETURN(iceberg::TableMetadata metadata, CreateTableMetadata(table, context_.NowMs()));
  RETURN_IF_ERROR(CheckCanAdd(request.table(), metadata.definition));
  v1::CreateTableResponse response;
  absl::StatusOr<v1::Table> created = WriteAndAdd(request.table(), std::move(metadata));
  if (!MayHaveLanded(created.status()) && request.location().empty()) {
    context_.warehouse.DeleteAllUnder(table.location)
        .IgnoreError();  // Only empty folders are left.
  }
  ASSIGN_OR_RETURN(*response.mutable_table(), std::move(created));
  return response;
}

absl::StatusOr<v1::RegisterTableResponse> Tables::Register(
    const v1::RegisterTableRequest& request) {
  RETURN_IF_ERROR(CheckName(request.table(), "table"));
  RETURN_IF_ERROR(CheckPath(request.metadata_location(), "metadata_location"));
  ASSIGN_OR_RETURN(
      const MetadataFile file,
      Within(context_.metadata_files.Accept(request.metadata_location()), "metadata_location"));
  RETURN_IF_ERROR(CheckCanAdd(request.table(), file.metadata->definition));
  v1::RegisterTableResponse response;
  if (!file.metadata->definition.uuid.empty()) {
    ASSIGN_OR_RETURN(*response.mutable_table(), Add(request.table(), file));
    return response;
  }
  // Format 1 made the UUID optional.
  iceberg::TableMetadata identified = *file.metadata;
  identified.definition.uuid = NewUuid();
  ASSIGN_OR_RETURN(identified,
                   iceberg::MetadataBuilder(identified, file.location, context_.NowMs()).Build());
  ASSIGN_OR_RETURN(*response.mutable_table(), WriteAndAdd(request.table(), std::move(identified)));
  return response;
}

// Add has the last word, but a request that must fail should not write a file first.
absl::Status Tables::CheckCanAdd(const v1::TableName& name, const iceberg::TableDefinition& table) {
  RETURN_IF_ERROR(Within(CheckProperties(table), "properties"));
  RETURN_IF_ERROR(CheckNameIsFree(context_.store, name));
  return CheckNewLocation(context_, table);
}

absl::StatusOr<v1::Table> Tables::WriteAndAdd(const v1::TableName& name,
                                              iceberg::TableMetadata metadata) {
  ASSIGN_OR_RETURN(const MetadataFile file, context_.metadata_files.Write(std::move(metadata), 1));
  absl::StatusOr<v1::Table> added = Add(name, file);
  if (!MayHaveLanded(added.status())) context_.metadata_files.Discard(file.location);
  return added;
}

absl::StatusOr<v1::Table> Tables::Add(const v1::TableName& name, const MetadataFile& file) {
  ASSIGN_OR_RETURN(const PointerMove move, PointerMove::Prepare(context_, file, {}, ""));
  const std::string& uuid = file.metadata->definition.uuid;
  int64_t version = 0;
  RETURN_IF_ERROR(context_.pipeline.Run([&](Transaction& transaction) -> absl::Status {
    RETURN_IF_ERROR(GuardNames(transaction));
    RETURN_IF_ERROR(CheckNameIsFree(transaction, name));
    ASSIGN_OR_RETURN(records::Head head, Begin(transaction, name, uuid));
    TableEdit table(transaction, std::move(head));
    RETURN_IF_ERROR(move.Apply(table, v1::OPERATION_CREATE, context_.clock.Now()));
    table.Save();
    transaction.Put(keys::TableName(name), OwnerRecord(uuid));
    version = table.version();
    return absl::OkStatus();
  }));
  indexer_.Schedule(uuid);
  log::Info("added table ", wire::ToString(name), " at ", move.location());
  return move.Describe(name, version);
}

absl::StatusOr<v1::GetTableResponse> Tables::Get(const v1::GetTableRequest& request) {
  ASSIGN_OR_RETURN(TableView table, context_.Open(request.table()));
  v1::GetTableResponse response;
  if (request.omit_pointer()) {
    ASSIGN_OR_RETURN(*response.mutable_table(),
                     context_.definitions.Describe(table, table.version()));
    return response;
  }
  if (table.head().published_version() < table.version()) {
    ASSIGN_OR_RETURN(table, publisher_.Publish(table.uuid(), table.version()));
  }
  // The pointer's version, not the newest: a writer may use it as its base.
  ASSIGN_OR_RETURN(*response.mutable_table(),
                   context_.definitions.Describe(table, table.head().published_version()));
  response.mutable_table()->set_metadata_location(table.head().metadata_location());
  return response;
}

absl::StatusOr<v1::ListTablesResponse> Tables::List(const v1::ListTablesRequest& request) const {
  RETURN_IF_ERROR(CheckName(request.namespace_(), "namespace"));
  ASSIGN_OR_RETURN(const auto snapshot, context_.store.Snapshot());
  RETURN_IF_ERROR(FindNamespace(*snapshot, request.namespace_()).status());
  ASSIGN_OR_RETURN(const NamePage page, ListNames(*snapshot, keys::TablesIn(request.namespace_()),
                                                  request.page_size(), request.page_token()));
  v1::ListTablesResponse response;
  for (const std::string& name : page.names) {
    v1::TableName& table = *response.add_tables();
    *table.mutable_namespace_() = request.namespace_();
    table.set_name(name);
  }
  response.set_next_page_token(page.next_token);
  return response;
}

absl::StatusOr<v1::RenameTableResponse> Tables::Rename(const v1::RenameTableRequest& request) {
  RETURN_IF_ERROR(CheckName(request.table(), "table"));
  RETURN_IF_ERROR(CheckName(request.new_name(), "new_name"));
  RETURN_IF_ERROR(context_.pipeline.Run([&](Transaction& transaction) -> absl::Status {
    RETURN_IF_ERROR(GuardNames(transaction));
    ASSIGN_OR_RETURN(const std::string uuid, FindTable(transaction, request.table()));
    RETURN_IF_ERROR(CheckNameIsFree(transaction, request.new_name()));
    ASSIGN_OR_RETURN(TableEdit table, TableEdit::Open(transaction, uuid));
    *table.mutable_head().mutable_name() = request.new_name();
    table.Save();
    transaction.Delete(keys::TableName(request.table()));
    transaction.Put(keys::TableName(request.new_name()), OwnerRecord(uuid));
    return absl::OkStatus();
  }));
  log::Info("renamed table ", wire::ToString(request.table()), " to ",
            wire::ToString(request.new_name()));
  return v1::RenameTableResponse();
}

absl::StatusOr<v1::DropTableResponse> Tables::Drop(const v1::DropTableRequest& request) {
  ASSIGN_OR_RETURN(const TableView table, context_.Open(request.table()));
  ASSIGN_OR_RETURN(const Definition definition, context_.definitions.Newest(table));
  if (request.purge() && !definition->BoolProperty("gc.enabled", true)) {
    return Invalid("purge: the table's gc.enabled is false, so other tables may share its files");
  }
  absl::StatusOr<std::string> pointer;
  if (request.purge() || request.force()) {
    const KeyedLock no_updates = turns_.HoldPointerCommits(table.uuid());
    const KeyedLock no_publishing = publisher_.Pause(table.uuid());
    pointer = Remove(request, table.uuid());
  } else {
    RETURN_IF_ERROR(turns_.WithCurrentMetadata(table.uuid(), [&](const TableView&) {
      pointer = Remove(request, table.uuid());
      return pointer.status();
    }));
  }
  RETURN_IF_ERROR(pointer.status());
  context_.Announce(table.uuid());
  log::Info("dropped table ", wire::ToString(request.table()), ", whose pointer was ", *pointer);
  v1::DropTableResponse response;
  if (request.purge()) {
    upkeep_.Purge(table.uuid());
  } else {
    response.set_metadata_location(*pointer);
  }
  return response;
}

absl::StatusOr<std::string> Tables::Remove(const v1::DropTableRequest& request,
                                           const std::string& uuid) {
  std::string pointer;
  RETURN_IF_ERROR(context_.pipeline.Run([&](Transaction& transaction) -> absl::Status {
    RETURN_IF_ERROR(GuardNames(transaction));
    ASSIGN_OR_RETURN(const std::string named, FindTable(transaction, request.table()));
    if (named != uuid) return NoSuchTable(request.table());
    ASSIGN_OR_RETURN(const TableEdit table, TableEdit::Open(transaction, uuid));
    const records::Head& head = table.head();
    if (!request.purge() && !request.force() && head.published_version() < head.version()) {
      return Stale();
    }
    records::Tombstone tombstone;
    tombstone.set_last_version(head.version());
    if (request.purge()) {
      *tombstone.mutable_purge_locations() = head.locations();
      transaction.Put(keys::Pending(uuid), OwnerRecord(uuid));
    } else {
      for (const std::string& location : head.locations()) {
        transaction.Delete(keys::Location(location));
      }
      transaction.Delete(keys::Pending(uuid));
    }
    transaction.Put(keys::Tombstone(uuid), tombstone);
    transaction.Delete(keys::TableName(request.table()));
    transaction.Clear(table.keys().All());
    pointer = head.metadata_location();
    return absl::OkStatus();
  }));
  return pointer;
}

}  // namespace firn::catalog
