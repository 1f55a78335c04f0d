#include "server/catalog/swap_checks.h"

#include <algorithm>

#include "iceberg/evolution.h"
#include "server/catalog/manifests.h"

namespace firn::catalog {
namespace {

using iceberg::TableDefinition;

// Fails if `after` would change the meaning of what the table's files hold.
absl::Status CheckSuccessor(const TableDefinition& before, const TableDefinition& after) {
  if (const iceberg::Column* column = FindRetyped(before.schema(), after)) {
    return Invalid("it changes the type of column ", Quoted(column->path),
                   " to one that it cannot be promoted to");
  }
  for (const iceberg::PartitionSpec& spec : before.specs) {
    if (after.FindSpec(spec.id) != nullptr && !KeepsSpec(before, after, spec.id)) {
      return Invalid("it changes partition spec ", spec.id, "; a new spec needs a new id");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSpecsOfLiveFiles(const warehouse::Warehouse& warehouse,
                                   const iceberg::TableMetadata& table) {
  const auto manifests =
      ListManifests(warehouse, table.definition, FilesOf(table.current_snapshot()));
  if (!manifests.ok()) return absl::OkStatus();  // The indexer will report it.
  for (const iceberg::ManifestFile& manifest : *manifests) {
    if (table.definition.FindSpec(manifest.spec_id) == nullptr) {
      return Invalid("it drops partition spec ", manifest.spec_id, ", which live files have");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Operation> VetSwap(Context& context, Indexer& indexer, const TableView& table,
                                      bool described, PointerMove& move) {
  ASSIGN_OR_RETURN(const Definition newest, context.definitions.Newest(table));
  const TableDefinition& before = *newest;
  const records::Head& head = table.head();
  const TableDefinition& after = move.file().metadata->definition;
  if (after.format_version < before.format_version) {
    return Invalid("it goes back from format ", before.format_version, " to ",
                   after.format_version);
  }
  const v1::Operation operation = move.Classify(head.published_main());
  if (described && operation == v1::OPERATION_ROLLBACK) {
    return Invalid("it was not built on the expected metadata, and would undo commits");
  }
  const bool keeps_files =
      operation != v1::OPERATION_ROLLBACK && head.published_main().ByteSizeLong() > 0;
  absl::Status compatible = CheckSuccessor(before, after);
  // If the files do not fit the definition as it is, a change to it may be the repair.
  if (!compatible.ok() && keeps_files && indexer.Index(table, table.version()).ok()) {
    return compatible;
  }
  const bool drops_spec = std::ranges::any_of(
      before.specs,
      [&](const iceberg::PartitionSpec& spec) { return after.FindSpec(spec.id) == nullptr; });
  if (drops_spec) RETURN_IF_ERROR(CheckSpecsOfLiveFiles(context.warehouse, *move.file().metadata));
  if (after.location != before.location) RETURN_IF_ERROR(CheckNewLocation(context, after));
  if (drops_spec || !compatible.ok()) move.RequireFullIndexing();
  return operation;
}

}  // namespace firn::catalog
