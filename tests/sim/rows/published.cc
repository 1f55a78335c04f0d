#include "tests/sim/rows/published.h"

#include "server/catalog/metadata/manifests.h"
#include "tests/support/testing.h"

namespace firn::model {
namespace {

using iceberg::DataFile;

bool Applies(const DataFile& deletes, const DataFile& data) {
  const bool same_partition =
      deletes.spec_id == data.spec_id && deletes.partition == data.partition;
  if (deletes.content == iceberg::Content::kEqualityDeletes) {
    return data.sequence_number < deletes.sequence_number &&
           (same_partition || deletes.spec_id == kUnpartitioned);
  }
  return data.sequence_number <= deletes.sequence_number && same_partition &&
         (deletes.referenced_data_file.empty() || deletes.referenced_data_file == data.path);
}

std::vector<std::string> DeletesOf(const DataFile& data, const std::vector<DataFile>& files) {
  std::vector<std::string> by_key;
  std::vector<std::string> by_position;
  std::vector<std::string> vectors;
  for (const DataFile& file : files) {
    if (file.is_data() || !Applies(file, data)) continue;
    if (file.content == iceberg::Content::kEqualityDeletes) {
      by_key.push_back(file.path);
    } else {
      (file.is_deletion_vector() ? vectors : by_position).push_back(file.path);
    }
  }
  if (vectors.size() > 1) throw std::runtime_error(data.path + " has two deletion vectors");
  for (const std::string& path : vectors.empty() ? by_position : vectors) by_key.push_back(path);
  return by_key;
}

void CheckRowIdsAreUnique(const iceberg::TableMetadata& table, const std::vector<DataFile>& files) {
  std::set<int64_t> ids;
  for (const DataFile& file : files) {
    if (!file.is_data()) continue;
    for (int64_t i = 0; i < file.record_count; ++i) {
      const int64_t id = file.first_row_id.value_or(table.next_row_id) + i;
      if (id >= table.next_row_id || !ids.insert(id).second) {
        throw std::runtime_error(file.path + " has bad row ids");
      }
    }
  }
}

}  // namespace

Published ReadPublished(const warehouse::Warehouse& warehouse, const iceberg::TableMetadata& table,
                        const iceberg::Snapshot* snapshot, const Lake& lake) {
  Published published;
  std::vector<DataFile> files;
  for (const auto& manifest : Must(catalog::ListManifests(warehouse, table.definition,
                                                          catalog::ManifestSourceOf(snapshot)))) {
    Must(catalog::ForEachLiveEntry(
        warehouse, table.definition, {&manifest, 1}, [&](iceberg::ManifestEntry entry, auto&) {
          if (entry.file.sequence_number > snapshot->sequence_number) {
            throw std::runtime_error(entry.file.path + " has a number above its snapshot's");
          }
          if (entry.status == iceberg::EntryStatus::kAdded && entry.snapshot_id == snapshot->id) {
            published.added.insert(entry.file.path);
          }
          files.push_back(std::move(entry.file));
          return absl::OkStatus();
        }));
  }
  if (snapshot != nullptr && snapshot->first_row_id) CheckRowIdsAreUnique(table, files);

  for (const DataFile& data : files) {
    if (!data.is_data()) continue;
    if (data.first_row_id) published.first_row_ids[data.path] = *data.first_row_id;
    const std::set<size_t> deleted = lake.Deleted(data.path, DeletesOf(data, files));
    for (size_t i = 0; i < lake.RowsOf(data.path).size(); ++i) {
      if (!deleted.contains(i)) published.rows.insert(lake.RowsOf(data.path)[i]);
    }
  }
  return published;
}

}  // namespace firn::model
