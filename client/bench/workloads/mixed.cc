// mixed: streams, MERGEs, deletes, compactions and readers on one table. Each writer has one job
// and its own shard, but runs the --overlap share of its operations in a shard common to all.
#include <array>

#include "absl/random/random.h"
#include "client/bench/files.h"
#include "client/bench/workloads/grpc_workload.h"
#include "common/util/status.h"

namespace firn::cli::bench {
namespace {

enum class Job : uint8_t { kStream, kMerge, kDelete, kCompaction, kRead };

// Jobs are assigned to writers round-robin from this list.
constexpr std::array kJobs = {Job::kStream, Job::kMerge,  Job::kDelete, Job::kCompaction,
                              Job::kRead,   Job::kStream, Job::kStream, Job::kRead};
constexpr int64_t kCommonShard = 0;
constexpr int kRefillFiles = 16;
constexpr size_t kMaxCompactedFiles = 1000;

class Mixed final : public GrpcWorkload {
 public:
  explicit Mixed(const WorkloadContext& context)
      : GrpcWorkload(context), batches_(context.options.writers) {}

 private:
  bool allows_alters() const override { return true; }

  OperationResult RunOperation(int writer) override {
    thread_local absl::BitGen random;
    const int64_t shard = absl::Bernoulli(random, options().overlap) ? kCommonShard : writer + 1;
    const Job job = kJobs.at(writer % kJobs.size());
    if (job == Job::kStream) return Stream(writer, shard);
    return RetryWithBackoff([&]() -> OperationResult {
      ASSIGN_OR_RETURN(const Scan scan, ScanShard(table(), shard));
      if (job == Job::kRead) return "scan";
      if (scan.tasks.size() < 2) return Refill(shard);
      return Change(job, shard, scan, absl::Uniform<size_t>(random, 0, scan.tasks.size()));
    });
  }

  OperationResult Stream(int writer, int64_t shard) {
    v1::CommitRequest request = NewCommit(table(), v1::OPERATION_APPEND);
    request.mutable_stream()->set_app_id(absl::StrCat("stream-", writer));
    request.mutable_stream()->set_batch(++batches_[writer]);
    AddFile(table(), shard, request);
    return CommitAs(request, "stream");
  }

  OperationResult Refill(int64_t shard) {
    v1::CommitRequest request = NewCommit(table(), v1::OPERATION_APPEND);
    for (int i = 0; i < kRefillFiles; ++i) AddFile(table(), shard, request);
    return CommitAs(request, "refill");
  }

  // A MERGE or a delete removes the file at index `chosen`; a compaction removes up to
  // kMaxCompactedFiles.
  OperationResult Change(Job job, int64_t shard, const Scan& scan, size_t chosen) {
    v1::CommitRequest request = NewCommit(table(), v1::OPERATION_OVERWRITE);
    *request.mutable_base() = scan.table.version();
    v1::Change& change = *request.mutable_change();
    const auto remove = [&](size_t i) {
      change.add_remove_files()->set_path(scan.tasks[i].data_file().path());
    };
    if (job != Job::kDelete) AddFile(table(), shard, request);
    if (job == Job::kCompaction) {
      change.set_operation(v1::OPERATION_REWRITE);
      for (size_t i = 0; i < std::min(scan.tasks.size(), kMaxCompactedFiles); ++i) remove(i);
      return CommitAs(request, "compaction");
    }
    if (job == Job::kDelete) change.set_operation(v1::OPERATION_DELETE);
    *change.mutable_read_predicate() = InShard(shard);
    remove(chosen);
    return CommitAs(request, job == Job::kDelete ? "delete" : "merge");
  }

  // Appends `kind` to the writer's name, so that history, the doctor and the console tell the jobs
  // apart.
  OperationResult CommitAs(v1::CommitRequest& request, const char* kind) {
    absl::StrAppend(request.mutable_writer(), "-", kind);
    return Commit(table(), request, kind);
  }

  std::vector<int64_t> batches_;  // The last batch number of each writer.
};

}  // namespace

std::unique_ptr<Workload> NewMixed(const WorkloadContext& context) {
  return std::make_unique<Mixed>(context);
}

}  // namespace firn::cli::bench
