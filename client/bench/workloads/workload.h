#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/bench/options.h"
#include "client/bench/phase.h"
#include "client/bench/stats.h"
#include "firn/client.h"

namespace firn::cli::bench {

// What every workload is given. The referenced objects outlive the workload.
struct WorkloadContext {
  const Options& options;
  const ClientOptions& server;
  StatsCollector& collector;
};

// One kind of load. An error ends the run; a conflict is counted, and is not an error.
class Workload {
 public:
  explicit Workload(const WorkloadContext& context) : context_(context) {}
  virtual ~Workload() = default;

  virtual absl::Status SetUp() = 0;
  // Runs operations until the phase is over. By default each writer has a thread.
  virtual absl::Status Run(Phase& phase);
  // Returns once the server has published every commit as an Iceberg snapshot.
  virtual absl::Status Publish() { return absl::OkStatus(); }
  // Verifies the tables, and returns a summary. DATA_LOSS if a commit was lost or applied twice.
  virtual absl::StatusOr<std::string> Check() = 0;
  // Removes whatever SetUp created, even if SetUp failed partway.
  virtual absl::Status TearDown() = 0;
  // The namespace that holds the workload's tables.
  const std::string& namespace_name() const { return namespace_name_; }

 protected:
  // The kind of a successful operation, such as "append"; nullopt if it was refused and may be
  // retried, or ran out of attempts.
  using OperationResult = absl::StatusOr<std::optional<std::string>>;

  // Calls `attempt` again, with backoff, while it returns nullopt and attempts remain.
  OperationResult RetryWithBackoff(absl::FunctionRef<OperationResult()> attempt) const;

  const Options& options() const { return context_.options; }
  const WorkloadContext& context() const { return context_; }

 private:
  // Runs one operation, with its retries. Calls for the same writer never overlap.
  virtual OperationResult RunOperation(int writer) = 0;

  static std::string NewNamespaceName();

  const WorkloadContext context_;
  const std::string namespace_name_ = NewNamespaceName();
};

std::unique_ptr<Workload> NewAppends(const WorkloadContext& context);
std::unique_ptr<Workload> NewMixed(const WorkloadContext& context);
std::unique_ptr<Workload> NewUpserts(const WorkloadContext& context);
std::unique_ptr<Workload> NewSwaps(const WorkloadContext& context);
std::unique_ptr<Workload> NewPlans(const WorkloadContext& context);
std::unique_ptr<Workload> NewStaleCommits(const WorkloadContext& context);
std::unique_ptr<Workload> NewRestCommits(const WorkloadContext& context);
std::unique_ptr<Workload> NewRestLoads(const WorkloadContext& context);

}  // namespace firn::cli::bench
