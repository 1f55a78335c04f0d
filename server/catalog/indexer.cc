#include "server/catalog/indexer.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/base/log.h"
#include "server/catalog/file_index.h"
#include "server/catalog/file_record.h"
#include "server/catalog/manifests.h"
#include "util/arithmetic.h"

namespace firn::catalog {
namespace {

using iceberg::ManifestFile;
using Manifests = std::vector<ManifestFile>;
using FilesById = absl::flat_hash_map<iceberg::FileId, records::File>;

// A table that is registered with a million files must not stall the pipeline.
constexpr int kFilesPerStep = 5000;

struct Difference {
  records::Delta delta;
  int64_t unnumbered_rows = 0;
  bool has_duplicates = false;
};

// Otherwise it was removed and added again, and the index must hear of both.
bool IsSameFile(const records::File& a, const records::File& b) {
  return a.partition_key() == b.partition_key() && a.sequence_number() == b.sequence_number() &&
         a.record_count() == b.record_count() && a.size_bytes() == b.size_bytes();
}

class Differ {
 public:
  Differ(const warehouse::Warehouse& warehouse, const iceberg::TableDefinition& table)
      : warehouse_(warehouse), table_(table) {}

  // Reads only the manifests that one of the two snapshots lacks.
  absl::StatusOr<records::Delta> FromSnapshot(const records::SnapshotFiles& snapshot,
                                              const Manifests& after) {
    ASSIGN_OR_RETURN(const Manifests before, ListManifests(warehouse_, table_, snapshot));
    ASSIGN_OR_RETURN(FilesById old_files, Read(Without(before, after)));
    return Compare(std::move(old_files), Without(after, before));
  }

  absl::StatusOr<records::Delta> FromIndex(const TableView& table, const Manifests& after) {
    FilesById old_files;
    RETURN_IF_ERROR(file_index::Scan(
        table, table.head().indexed_version(), [](const iceberg::Partition&) { return true; },
        [&](const iceberg::DataFile& file) {
          old_files.emplace(file.id(), ToRecord(file));
          return absl::OkStatus();
        }));
    return Compare(std::move(old_files), after);
  }

  bool saw_duplicate() const { return saw_duplicate_; }

 private:
  static Manifests Without(Manifests manifests, const Manifests& others) {
    absl::flat_hash_set<absl::string_view> paths;
    for (const ManifestFile& other : others) paths.insert(other.path);
    std::erase_if(manifests,
                  [&](const ManifestFile& manifest) { return paths.contains(manifest.path); });
    return manifests;
  }

  absl::StatusOr<FilesById> Read(const Manifests& manifests) {
    FilesById files;
    for (const ManifestFile& manifest : manifests) {
      RETURN_IF_ERROR(
          ForEachLiveEntry(warehouse_, table_, manifest, [&](const iceberg::ManifestEntry& entry) {
            saw_duplicate_ |= !files.emplace(entry.file.id(), ToRecord(entry.file)).second;
            return absl::OkStatus();
          }));
    }
    return files;
  }

  absl::StatusOr<records::Delta> Compare(FilesById old_files, const Manifests& manifests) {
    ASSIGN_OR_RETURN(FilesById new_files, Read(manifests));
    records::Delta delta;
    for (auto& [id, file] : new_files) {
      const auto old = old_files.find(id);
      if (old != old_files.end() && IsSameFile(old->second, file)) {
        old_files.erase(old);
      } else {
        delta.add_added()->Swap(&file);
      }
    }
    for (auto& [id, file] : old_files) delta.add_removed()->Swap(&file);
    return delta;
  }

  const warehouse::Warehouse& warehouse_;
  const iceberg::TableDefinition& table_;
  bool saw_duplicate_ = false;
};

absl::StatusOr<Difference> FindDifference(Context& context, const TableView& table,
                                          const records::LogEntry& entry) {
  ASSIGN_OR_RETURN(const Definition definition,
                   context.definitions.SetBy(table, entry.definition_version()));
  ASSIGN_OR_RETURN(const Manifests after,
                   ListManifests(context.warehouse, *definition, entry.pointer().main_after()));
  Differ differ(context.warehouse, *definition);
  absl::StatusOr<records::Delta> delta = absl::DataLossError("the parent is no guide");
  const records::Head& head = table.head();
  if (head.last_gap_version() != head.indexed_version() && !head.has_had_duplicates() &&
      !entry.pointer().needs_full_indexing()) {
    delta = differ.FromSnapshot(entry.pointer().main_before(), after);
  }
  // The parent's manifests may have been expired already.
  if (absl::IsDataLoss(delta.status())) delta = differ.FromIndex(table, after);
  RETURN_IF_ERROR(delta.status());

  Difference difference{.delta = *std::move(delta), .has_duplicates = differ.saw_duplicate()};
  difference.delta.set_operation(entry.info().operation());
  for (const ManifestFile& manifest : after) {
    if (manifest.holds_deletes || (manifest.first_row_id && definition->format_version >= 3)) {
      continue;
    }
    difference.unnumbered_rows = SaturatingAdd(difference.unnumbered_rows, manifest.live_rows());
  }
  return difference;
}

using Edit = absl::FunctionRef<absl::Status(TableEdit&)>;

// Runs a step of indexing `version`, unless another replica has finished the job.
absl::Status Step(Context& context, const TableView& table, int64_t version, Edit edit) {
  return context.Edit(table.uuid(), [&](TableEdit& current) {
    return current.head().indexed_version() == version - 1 ? edit(current) : Stale();
  });
}

// Rows of `version` are not read until the last step, and a crash before it only repeats the
// others.
absl::Status Apply(Context& context, const TableView& table, records::LogEntry entry,
                   const Difference& difference) {
  const int64_t version = entry.info().version();
  const records::Delta& delta = difference.delta;
  entry.mutable_info()->set_added_files(delta.added_size());
  entry.mutable_info()->set_removed_files(delta.removed_size());
  const auto finish = [&](TableEdit& edit) {
    records::Delta kept;
    kept.set_operation(delta.operation());
    *kept.mutable_removed() = delta.removed();
    if (delta.operation() <= v1::OPERATION_REWRITE) *kept.mutable_added() = delta.added();
    edit.transaction().Put(edit.keys().Deltas().At(version), kept);
    edit.transaction().Put(edit.keys().Log().At(version), entry);
    edit.mutable_head().set_indexed_version(version);
    edit.mutable_head().set_unnumbered_rows(difference.unnumbered_rows);
    if (difference.has_duplicates) edit.mutable_head().set_has_had_duplicates(true);
    if (entry.pointer().is_gap()) edit.mutable_head().set_last_gap_version(version);
  };
  const int total = delta.removed_size() + delta.added_size();
  for (int begin = 0; begin == 0 || begin < total; begin += kFilesPerStep) {
    const int end = std::min(total, begin + kFilesPerStep);
    RETURN_IF_ERROR(Step(context, table, version, [&](TableEdit& edit) -> absl::Status {
      for (int i = begin; i < end; ++i) {
        RETURN_IF_ERROR(
            i < delta.removed_size()
                ? file_index::Remove(edit, IdOf(delta.removed(i)), version)
                : file_index::Add(edit, delta.added(i - delta.removed_size()), version));
      }
      if (end == total) finish(edit);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace

Indexer::Indexer(Context& context) : context_(context) {
  scheduler_.Start(1, [this](const std::string& uuid) { IndexInBackground(uuid); });
}

absl::StatusOr<TableView> Indexer::Index(TableView table, int64_t version) {
  if (table.head().indexed_version() >= version) return table;
  const KeyedLock lock(locks_, table.uuid());
  while (true) {
    ASSIGN_OR_RETURN(table, TableView::Open(context_.store, table.uuid()));
    if (table.head().indexed_version() >= version) return table;
    const absl::Status status = IndexNext(table);
    if (!status.ok() && !IsStale(status)) {
      return Within(status, "cannot index ", wire::ToString(table.head().name()));
    }
  }
}

TableView Indexer::IndexIfPossible(const TableView& table) {
  return Index(table, table.version()).value_or(table);
}

absl::Status Indexer::IndexNext(const TableView& table) {
  const int64_t version = table.head().indexed_version() + 1;
  ASSIGN_OR_RETURN(records::LogEntry entry, table.Entry(version));
  FIRN_CHECK(entry.has_pointer());
  absl::StatusOr<Difference> difference = FindDifference(context_, table, entry);
  if (absl::IsDataLoss(difference.status()) && version < table.version()) {
    log::Warning("version ", version, " of ", wire::ToString(table.head().name()),
                 " is left out of the index: ", difference.status().message());
    entry.mutable_pointer()->set_is_gap(true);
    difference = Difference();
  }
  RETURN_IF_ERROR(difference.status());
  return Apply(context_, table, std::move(entry), *difference);
}

// Does not retry: the next call that needs the index will, and can report the cause.
void Indexer::IndexInBackground(const std::string& uuid) {
  absl::StatusOr<TableView> table = TableView::Open(context_.store, uuid);
  if (table.ok()) table = Index(*table, table->version());
  if (!table.ok() && !absl::IsNotFound(table.status())) log::Warning(table.status().message());
}

}  // namespace firn::catalog
