#pragma once

#include "client/bench/workloads/grpc_workload.h"

namespace firn::cli::bench {

// A workload whose operations are one `Commit` each, so that a Pump can send them.
class CommitWorkload : public GrpcWorkload {
 public:
  // `kind` names the operations in the results.
  CommitWorkload(const WorkloadContext& context, const char* kind)
      : GrpcWorkload(context), kind_(kind) {}

  absl::Status Run(Phase& phase) final;

 private:
  // Fills in the writer's next `request`, which is empty or its previous one. Returns its table.
  virtual Table& Fill(int writer, v1::CommitRequest& request) = 0;
  virtual void OnLanded(int /*writer*/, int64_t /*version*/) {}

  OperationResult RunOperation(int writer) final;
  OperationResult Send(int writer, Table& target, const v1::CommitRequest& request);
  absl::Status RunPump(Phase& phase, int pump, int pumps);

  const char* kind_;
};

}  // namespace firn::cli::bench
