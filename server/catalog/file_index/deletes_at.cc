#include "server/catalog/file_index/deletes_at.h"

#include "server/catalog/file_index/file_index.h"

namespace firn::catalog {

absl::StatusOr<std::unique_ptr<const DeletesAt>> DeletesAt::Read(
    const TableState& table, const iceberg::TableDefinition& definition,
    const std::set<std::string>& partitions, int64_t version) {
  auto deletes = std::make_unique<DeletesAt>(definition);
  if (!table.head().has_had_deletes()) return deletes;
  std::set<std::string> all = partitions;
  for (std::string& global : conflict::GlobalPartitions(definition)) all.insert(std::move(global));
  for (const std::string& partition : all) {
    const bool wants_all = partitions.contains(partition);
    RETURN_IF_ERROR(file_index::InPartition(
        table, partition, /*data=*/false, version, [&](iceberg::DataFile file) {
          if (wants_all || conflict::IsGlobal(file, definition)) {
            deletes->set_.Add(deletes->files_.emplace_back(std::move(file)));
          }
          return true;
        }));
  }
  return deletes;
}

}  // namespace firn::catalog
