#include "server/conflict/deletes.h"

#include <algorithm>

#include "common/iceberg/values/partition_key.h"
#include "server/conflict/value_set.h"

namespace firn::conflict {
namespace {

using iceberg::Content;
using iceberg::DataFile;
using iceberg::TableDefinition;

bool KeysMightOverlap(const DataFile& deletes, const DataFile& data, const TableDefinition& table) {
  return std::ranges::all_of(deletes.equality_ids, [&](int32_t id) {
    const iceberg::Column* key = table.FindColumn(id);
    return key == nullptr ||
           ValueSet::FromStats(key->type(), deletes.FindStats(id))
               .MightOverlap(ValueSet::FromStats(key->type(), data.FindStats(id)));
  });
}

}  // namespace

bool IsGlobal(const DataFile& file, const TableDefinition& table) {
  if (file.content != Content::kEqualityDeletes) return false;
  const iceberg::PartitionSpec* spec = table.FindSpec(file.spec_id);
  return spec != nullptr ? spec->is_unpartitioned() : file.partition.empty();
}

std::vector<std::string> GlobalPartitions(const TableDefinition& table) {
  std::vector<std::string> keys;
  for (const iceberg::PartitionSpec& spec : table.specs) {
    if (!spec.is_unpartitioned()) continue;
    keys.push_back(
        iceberg::PartitionKey(spec.id, std::vector<iceberg::Literal>(spec.fields.size())));
  }
  return keys;
}

void DeleteSet::Add(const DataFile& file) {
  if (file.is_data()) return;
  if (!file.target().empty()) {
    by_target_[file.target()].push_back(&file);
  } else if (IsGlobal(file, table_)) {
    global_.push_back(&file);
  } else {
    by_partition_[PartitionKey(file)].push_back(&file);
  }
}

void DeleteSet::Clear() {
  by_target_.clear();
  by_partition_.clear();
  global_.clear();
}

std::vector<const DataFile*> DeleteSet::ApplyingTo(const DataFile& data) const {
  if (empty()) return {};
  Files found = global_;
  const auto include = [&](const auto& files, const std::string& key) {
    if (const auto at = files.find(key); at != files.end()) {
      found.insert(found.end(), at->second.begin(), at->second.end());
    }
  };
  include(by_target_, data.path);
  include(by_partition_, PartitionKey(data));
  std::erase_if(found, [&](const DataFile* file) {
    return file->content == Content::kEqualityDeletes && !KeysMightOverlap(*file, data, table_);
  });
  return found;
}

std::vector<const DataFile*> DeleteSet::ForScan(const DataFile& data) const {
  Files found = ApplyingTo(data);
  std::erase_if(found, [&](const DataFile* file) {
    return file->content == Content::kEqualityDeletes
               ? file->sequence_number <= data.sequence_number
               : file->sequence_number < data.sequence_number;
  });
  // A deletion vector includes all earlier position deletes of its data file.
  if (std::ranges::any_of(found, &DataFile::is_deletion_vector)) {
    std::erase_if(found, [](const DataFile* file) {
      return file->content == Content::kPositionDeletes && !file->is_deletion_vector();
    });
  }
  return found;
}

}  // namespace firn::conflict
