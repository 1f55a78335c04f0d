#pragma once

#include <atomic>
#include <deque>

#include "client/bench/ledger.h"
#include "client/bench/workloads/workload.h"

namespace firn::cli::bench {

// A workload that creates its tables over gRPC, and keeps a Ledger for each.
class GrpcWorkload : public Workload {
 public:
  explicit GrpcWorkload(const WorkloadContext& context);

  absl::Status SetUp() override;
  absl::Status Publish() override;
  absl::StatusOr<std::string> Check() override;
  absl::Status TearDown() override;

 protected:
  // A table's initial files fill the shards from 0 up, with this many files in each.
  static constexpr int64_t kFilesPerShard = 100;

  struct Table {
    v1::TableName name;
    std::string location;  // Empty until the table has been created.
    Ledger ledger;
    std::atomic<bool> unpublished = false;

    void Enter(const v1::Change& change, int64_t version) {
      ledger.Enter(change, version);
      unpublished = true;
    }
  };

  const Client& client() const { return client_; }
  Table& table(int64_t index = 0) { return tables_[index]; }

  v1::CommitRequest NewCommit(const Table& table, v1::Operation operation) const;
  void AddFile(const Table& table, int64_t shard, v1::CommitRequest& request) const;
  // Gets the table with its metadata pointer, which makes the server publish the table.
  absl::StatusOr<v1::Table> Get(const Table& table) const;
  absl::StatusOr<Scan> ScanShard(const Table& table, int64_t shard) const;

  // Commit and RecordOutcome return `kind` if the commit landed, and nullopt if it may be retried.
  OperationResult Commit(Table& table, const v1::CommitRequest& request, const char* kind);
  OperationResult RecordOutcome(Table& table, const v1::Change& change, const Outcome& outcome,
                                const char* kind);

 private:
  // One of the files that a table starts with, numbered from zero.
  virtual v1::ContentFile InitialFile(const Table& table, int64_t number) const;
  // Whether others may change the metadata of the tables during a run.
  virtual bool allows_alters() const { return false; }
  absl::Status Create(Table& table);
  absl::Status EnterMetadataCommits(Table& table, int64_t version) const;
  absl::Status ForEachTable(absl::FunctionRef<absl::Status(Table&)> visit);

  const Client client_;
  std::deque<Table> tables_;
};

}  // namespace firn::cli::bench
