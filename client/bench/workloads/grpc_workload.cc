#include "client/bench/workloads/grpc_workload.h"

#include <nlohmann/json.hpp>

#include "client/bench/files.h"
#include "common/util/status.h"
#include "common/wire/names.h"

namespace firn::cli::bench {
namespace {

// Enough threads for calls on different tables to share the server's syncs.
constexpr int kSetupThreads = 16;
constexpr int64_t kFilesPerCommit = 1000;

ClientOptions OptionsThatCountRetries(const WorkloadContext& context) {
  ClientOptions options = context.server;
  options.timeout = absl::Minutes(10);  // The check may scan millions of files.
  options.log = [&collector = context.collector](const std::string&) { collector.RecordRetry(); };
  return options;
}

// Checks that the last snapshot counts `files` data files; passes if the metadata file could not be
// read. The last snapshot is the current one, as these tables have one branch and no rollbacks.
absl::Status CheckPublished(nlohmann::json metadata, int64_t files) {
  if (!metadata.is_object()) return absl::OkStatus();
  nlohmann::json& snapshots = metadata["snapshots"];
  if (!snapshots.empty() &&
      snapshots.back()["summary"]["total-data-files"] == absl::StrCat(files)) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      absl::StrCat("its last snapshot does not count its ", files, " files"));
}

}  // namespace

GrpcWorkload::GrpcWorkload(const WorkloadContext& context)
    : Workload(context), client_(OptionsThatCountRetries(context)) {}

absl::Status GrpcWorkload::SetUp() {
  v1::CreateNamespaceRequest request;
  request.add_namespace_(namespace_name());
  RETURN_IF_ERROR(client_.CreateNamespace(request));
  for (int i = 0; i < options().tables; ++i) {
    v1::TableName& name = tables_.emplace_back().name;
    name.add_namespace_(namespace_name());
    name.set_name(absl::StrCat("t", i));
  }
  return ForEachTable([this](Table& table) { return Create(table); });
}

v1::ContentFile GrpcWorkload::InitialFile(const Table& table, int64_t number) const {
  return NewFile(table.location, number / kFilesPerShard, options().columns);
}

absl::Status GrpcWorkload::Create(Table& table) {
  if (IsInterrupted()) return absl::CancelledError("interrupted");
  v1::CreateTableRequest request;
  *request.mutable_table() = table.name;
  request.set_schema_json(SchemaJson(options().columns));
  request.set_partition_spec_json(PartitionSpecJson());
  ASSIGN_OR_RETURN(const v1::Table created, client_.CreateTable(request));
  table.location = created.location();
  for (int64_t file = 0; file < options().files;) {
    if (IsInterrupted()) return absl::CancelledError("interrupted");
    v1::CommitRequest fill = NewCommit(table, v1::OPERATION_APPEND);
    for (const int64_t end = std::min(file + kFilesPerCommit, options().files); file < end;
         ++file) {
      *fill.mutable_change()->add_add_files() = InitialFile(table, file);
    }
    const Outcome outcome = client_.Commit(fill);
    RETURN_IF_ERROR(outcome.status);
    table.Enter(fill.change(), outcome.version.version());
  }
  return absl::OkStatus();
}

absl::Status GrpcWorkload::Publish() {
  return ForEachTable([this](Table& table) {
    return table.unpublished.exchange(false) ? Get(table).status() : absl::OkStatus();
  });
}

absl::StatusOr<std::string> GrpcWorkload::Check() {
  std::atomic<int64_t> commits = 0;
  std::atomic<int64_t> files = 0;
  RETURN_IF_ERROR(ForEachTable([&](Table& table) -> absl::Status {
    v1::PlanScanRequest request;
    *request.mutable_table() = table.name;
    FileSum found;
    ASSIGN_OR_RETURN(const v1::Table scanned,
                     client_.PlanScan(request, [&](const v1::PlanScanResponse::Task& task) {
                       found.Add(task.data_file().path());
                     }));
    commits += table.ledger.commits();
    files += found.count;
    RETURN_IF_ERROR(EnterMetadataCommits(table, scanned.version().version()));
    absl::Status status = table.ledger.Check(scanned.version().version(), found);
    if (status.ok() && found.count > 0) {
      ASSIGN_OR_RETURN(const v1::Table published, Get(table));
      status = CheckPublished(ReadMetadata(published.metadata_location()), found.count);
    }
    return Within(status, wire::ToString(table.name));
  }));
  return absl::StrCat("no commit lost or doubled, of ", commits.load(), " that left ", files.load(),
                      " files");
}

// The server's own expiry may commit during a run, and so may an ALTER if the workload allows it.
// Any other commit that the ledger lacks stays a fault.
absl::Status GrpcWorkload::EnterMetadataCommits(Table& table, int64_t version) const {
  for (const int64_t other : table.ledger.VersionsOfOthers(version)) {
    v1::WatchTableRequest request;
    *request.mutable_table() = table.name;
    request.mutable_after()->set_version(other - 1);
    bool is_allowed = false;
    RETURN_IF_ERROR(client_.WatchTable(request, [&](const v1::CommitInfo& commit) {
      is_allowed = commit.operation() == v1::OPERATION_METADATA &&
                   (allows_alters() || commit.writer() == "firn-expiry");
      return false;
    }));
    if (!is_allowed) break;
    table.ledger.Enter({}, other);
  }
  return absl::OkStatus();
}

absl::Status GrpcWorkload::TearDown() {
  if (tables_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(ForEachTable([this](const Table& table) {
    if (table.location.empty()) return absl::OkStatus();
    v1::DropTableRequest request;
    *request.mutable_table() = table.name;
    request.set_purge(true);
    request.set_force(true);
    return client_.DropTable(request).status();
  }));
  v1::DropNamespaceRequest request;
  request.add_namespace_(namespace_name());
  return client_.DropNamespace(request);
}

v1::CommitRequest GrpcWorkload::NewCommit(const Table& table, v1::Operation operation) const {
  v1::CommitRequest request;
  *request.mutable_table() = table.name;
  request.set_writer(context().server.writer);
  request.mutable_change()->set_operation(operation);
  request.mutable_change()->set_isolation(
      options().isolation == "snapshot" ? v1::ISOLATION_SNAPSHOT : v1::ISOLATION_SERIALIZABLE);
  return request;
}

void GrpcWorkload::AddFile(const Table& table, int64_t shard, v1::CommitRequest& request) const {
  *request.mutable_change()->add_add_files() = NewFile(table.location, shard, options().columns);
}

absl::StatusOr<v1::Table> GrpcWorkload::Get(const Table& table) const {
  v1::GetTableRequest request;
  *request.mutable_table() = table.name;
  return client_.GetTable(request);
}

absl::StatusOr<Scan> GrpcWorkload::ScanShard(const Table& table, int64_t shard) const {
  v1::PlanScanRequest request;
  *request.mutable_table() = table.name;
  *request.mutable_predicate() = InShard(shard);
  return client_.PlanScan(request);
}

Workload::OperationResult GrpcWorkload::Commit(Table& table, const v1::CommitRequest& request,
                                               const char* kind) {
  return RecordOutcome(table, request.change(), client_.Commit(request), kind);
}

Workload::OperationResult GrpcWorkload::RecordOutcome(Table& table, const v1::Change& change,
                                                      const Outcome& outcome, const char* kind) {
  if (outcome.committed()) {
    table.Enter(change, outcome.version.version());
    return kind;
  }
  if (outcome.conflict) {
    context().collector.RecordConflict(wire::ToString(outcome.conflict->code()));
  }
  if (outcome.kind == Outcome::Kind::kRetry || outcome.kind == Outcome::Kind::kReplan) {
    return std::nullopt;
  }
  return outcome.status;
}

absl::Status GrpcWorkload::ForEachTable(absl::FunctionRef<absl::Status(Table&)> visit) {
  return InParallel(std::ssize(tables_), kSetupThreads,
                    [&](int64_t i) { return visit(tables_[i]); });
}

}  // namespace firn::cli::bench
