#pragma once

#include <string>

#include "server/catalog/indexer.h"
#include "server/catalog/turns.h"
#include "server/catalog/upkeep.h"

namespace firn::catalog {

// The life of tables, from creation to drop. Thread-safe.
class Tables {
 public:
  Tables(Context& context, Indexer& indexer, Publisher& publisher, Turns& turns, Upkeep& upkeep)
      : context_(context),
        indexer_(indexer),
        publisher_(publisher),
        turns_(turns),
        upkeep_(upkeep) {}

  absl::StatusOr<v1::CreateTableResponse> Create(const v1::CreateTableRequest& request);
  absl::StatusOr<v1::RegisterTableResponse> Register(const v1::RegisterTableRequest& request);
  absl::StatusOr<v1::GetTableResponse> Get(const v1::GetTableRequest& request);
  absl::StatusOr<v1::ListTablesResponse> List(const v1::ListTablesRequest& request) const;
  absl::StatusOr<v1::RenameTableResponse> Rename(const v1::RenameTableRequest& request);
  absl::StatusOr<v1::DropTableResponse> Drop(const v1::DropTableRequest& request);

 private:
  absl::Status CheckCanAdd(const v1::TableName& name, const iceberg::TableDefinition& table);
  absl::StatusOr<v1::Table> WriteAndAdd(const v1::TableName& name, iceberg::TableMetadata metadata);
  absl::StatusOr<v1::Table> Add(const v1::TableName& name, const MetadataFile& file);
  // Returns the table's last pointer.
  absl::StatusOr<std::string> Remove(const v1::DropTableRequest& request, const std::string& uuid);

  Context& context_;
  Indexer& indexer_;
  Publisher& publisher_;
  Turns& turns_;
  Upkeep& upkeep_;
};

}  // namespace firn::catalog
