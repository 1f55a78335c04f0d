#pragma once

#include <string>

#include "common/iceberg/metadata/new_table.h"
#include "server/catalog/commit/pointer/metadata_checks.h"
#include "server/catalog/commit/pointer/pointer_committer.h"
#include "server/catalog/indexer/indexer.h"

namespace firn::catalog {

// Creates tables, and registers existing ones from their metadata files. Thread-safe.
class NewTables {
 public:
  NewTables(Context& context, Indexer& indexer, PointerCommitter& committer)
      : context_(context), indexer_(indexer), committer_(committer) {}

  absl::StatusOr<v1::CreateTableResponse> Create(const v1::CreateTableRequest& request,
                                                 const Caller& caller = {});
  absl::StatusOr<v1::RegisterTableResponse> Register(const v1::RegisterTableRequest& request,
                                                     const Caller& caller = {});

  // For a staged create: returns the metadata that the table would start with, without creating it.
  // Chooses the UUID, and the location if none is given. Leaves behind only empty folders, which
  // DuckDB needs.
  absl::StatusOr<iceberg::TableMetadata> Stage(const v1::TableName& name, iceberg::NewTable table,
                                               const Caller& caller);
  absl::StatusOr<MovedPointer> Create(const v1::TableName& name, iceberg::NewTable table,
                                      const Caller& caller);
  // With `if_unchanged`, overwrites only a table that has had no commit since its first.
  absl::StatusOr<MovedPointer> RegisterFile(const v1::RegisterTableRequest& request,
                                            const Caller& caller, bool if_unchanged = false);
  // Whether the file could be registered under a name that is free, once its namespace exists.
  absl::Status CheckRegistration(const v1::RegisterTableRequest& request, const Caller& caller);

 private:
  absl::StatusOr<iceberg::TableMetadata> Draft(const v1::TableName& name,
                                               iceberg::NewTable table) const;
  absl::StatusOr<MetadataFile> Accept(const v1::RegisterTableRequest& request,
                                      const std::string& replaced_uuid, const Caller& caller) const;
  absl::StatusOr<PointerUpdate> PlanRegistration(const v1::TableName& name,
                                                 const MetadataFile& file,
                                                 const TableState* replaced, const Caller& caller);
  absl::StatusOr<MovedPointer> Add(
      const v1::TableName& name, const std::string& replaced_uuid, const Caller& caller,
      absl::FunctionRef<absl::StatusOr<PointerUpdate>(const TableState* replaced)> plan);

  Context& context_;
  Indexer& indexer_;
  PointerCommitter& committer_;
};

}  // namespace firn::catalog
