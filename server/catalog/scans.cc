#include "server/catalog/scans.h"

#include <deque>

#include "server/base/limits.h"
#include "server/catalog/content_files.h"
#include "server/catalog/file_index.h"
#include "server/catalog/predicates.h"
#include "server/conflict/deletes.h"
#include "server/conflict/file_filter.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;

absl::Status CheckKept(const TableView& table, int64_t version) {
  if (version >= table.head().oldest_version()) {
    if (version > table.head().last_gap_version()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const records::LogEntry entry, table.Entry(version));
    if (!entry.pointer().is_gap()) return absl::OkStatus();
  }
  return absl::OutOfRangeError(
      absl::StrCat("the files of version ", version, " are no longer known"));
}

// Pairs data files with their deletes, and sends them in messages of a bounded size.
class Planner {
 public:
  Planner(const iceberg::TableDefinition& table, v1::Table description,
          Sink<v1::PlanScanResponse>& sink)
      : table_(table), sink_(sink) {
    *message_.mutable_version() = description.version();
    *message_.mutable_table() = std::move(description);
  }

  void AddGlobal(DataFile file) { global_.Add(global_files_.emplace_back(std::move(file))); }

  void StartPartition() {
    local_.Clear();
    local_files_.clear();
  }

  void AddLocal(DataFile file) { local_.Add(local_files_.emplace_back(std::move(file))); }

  absl::Status AddData(const DataFile& file) {
    if (bytes_ >= limits::kMessageTargetBytes) RETURN_IF_ERROR(Flush());
    v1::PlanScanResponse::Task& task = *message_.add_tasks();
    *task.mutable_data_file() = ToContentFile(file, table_);
    for (const conflict::DeleteSet* deletes : {&local_, &global_}) {
      for (const DataFile* applying : deletes->ForScan(file)) {
        *task.add_delete_files() = ToContentFile(*applying, table_);
      }
    }
    bytes_ += task.ByteSizeLong();
    return absl::OkStatus();
  }

  absl::Status Flush() {
    if (!sink_.Send(message_)) return absl::CancelledError("the caller has gone");
    message_.clear_table();
    message_.clear_tasks();
    bytes_ = 0;
    return absl::OkStatus();
  }

 private:
  const iceberg::TableDefinition& table_;
  Sink<v1::PlanScanResponse>& sink_;
  v1::PlanScanResponse message_;
  size_t bytes_ = 0;
  std::deque<DataFile> global_files_;
  std::deque<DataFile> local_files_;
  conflict::DeleteSet global_{table_};
  conflict::DeleteSet local_{table_};
};

absl::Status FindGlobalDeletes(const TableView& table, const iceberg::TableDefinition& definition,
                               int64_t version, Planner& planner) {
  if (!table.head().has_had_deletes()) return absl::OkStatus();
  for (const iceberg::PartitionSpec& spec : definition.specs) {
    if (!spec.is_unpartitioned()) continue;
    const std::string partition =
        iceberg::PartitionKey(spec.id, std::vector<iceberg::Literal>(spec.fields.size()));
    ASSIGN_OR_RETURN(std::vector<DataFile> deletes,
                     file_index::InPartition(table, partition, false, version));
    for (DataFile& file : deletes) {
      if (conflict::IsGlobal(file, definition)) planner.AddGlobal(std::move(file));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Scans::Plan(const v1::PlanScanRequest& request, Sink<v1::PlanScanResponse>& sink) {
  ASSIGN_OR_RETURN(TableView table, context_.Open(request.table()));
  if (request.version() < 0 || request.version() > table.version()) {
    return Invalid("version is ", request.version(), ", but the table is at ", table.version());
  }
  const int64_t version = request.version() == 0 ? table.version() : request.version();
  ASSIGN_OR_RETURN(table, indexer_.Index(table, version));
  if (absl::Status kept = CheckKept(table, version); !kept.ok()) {
    // The newest version can become a gap while it is being indexed.
    return request.version() == 0 && version < table.version() ? Plan(request, sink) : kept;
  }

  ASSIGN_OR_RETURN(const Definition definition, context_.definitions.At(table, version));
  conflict::Expression predicate = conflict::Expression::Constant(true);
  if (request.has_predicate()) {
    ASSIGN_OR_RETURN(predicate,
                     Within(Bind(request.predicate(), definition->schema()), "predicate"));
  }
  const conflict::FileFilter filter(predicate, definition->specs);
  Planner planner(*definition, Describe(request.table(), version, *definition), sink);
  RETURN_IF_ERROR(FindGlobalDeletes(table, *definition, version, planner));
  RETURN_IF_ERROR(file_index::Scan(
      table, version,
      [&](const iceberg::Partition& partition) {
        planner.StartPartition();
        return filter.MightMatch(partition.spec_id, partition.values);
      },
      [&](DataFile file) {
        // Deletes are not filtered: a writer that rewrites a file must apply them all.
        if (file.is_data()) {
          return filter.MightMatch(file) ? planner.AddData(file) : absl::OkStatus();
        }
        if (!conflict::IsGlobal(file, *definition)) planner.AddLocal(std::move(file));
        return absl::OkStatus();
      }));
  return planner.Flush();
}

}  // namespace firn::catalog
