#pragma once

#include <atomic>

#include "firn/v1/catalog.grpc.pb.h"
#include "server/catalog/catalog.h"
#include "server/grpc/strict.h"
#include "wire/details.h"

namespace firn::grpc_door {

inline grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const wire::Trailers trailers = wire::ToTrailers(status);
  return {static_cast<grpc::StatusCode>(trailers.code), trailers.message, trailers.details};
}

// Hands each call to the catalog, and only translates. CommitCalls serves `Commit`.
class Service final : public v1::CatalogService::WithRawMethod_Commit<v1::CatalogService::Service> {
 public:
  explicit Service(catalog::Catalog& catalog) : catalog_(catalog) {}

  void EndWatches() { draining_ = true; }

// A write is refused if the server would have to ignore a part of it.
#define FIRN_RPC(Name, part, Method, writes)                                                 \
  grpc::Status Name(grpc::ServerContext*, const v1::Name##Request* request,                  \
                    v1::Name##Response* response) override {                                 \
    const absl::Status known = (writes) ? CheckAllKnown(*request) : absl::OkStatus();        \
    return known.ok() ? Answer(catalog_.part().Method(*request), *response) : ToGrpc(known); \
  }
#define FIRN_READ(Name, part, Method) FIRN_RPC(Name, part, Method, false)
#define FIRN_WRITE(Name, part, Method) FIRN_RPC(Name, part, Method, true)

  FIRN_WRITE(CreateNamespace, namespaces, Create)
  FIRN_READ(GetNamespace, namespaces, Get)
  FIRN_READ(ListNamespaces, namespaces, List)
  FIRN_WRITE(UpdateNamespace, namespaces, Update)
  FIRN_WRITE(DropNamespace, namespaces, Drop)
  FIRN_WRITE(CreateTable, new_tables, Create)
  FIRN_WRITE(RegisterTable, new_tables, Register)
  FIRN_READ(GetTable, tables, Get)
  FIRN_READ(ListTables, tables, List)
  FIRN_WRITE(RenameTable, tables, Rename)
  FIRN_WRITE(DropTable, tables, Drop)
  FIRN_WRITE(UpdateTable, pointer_commits, Update)
  FIRN_WRITE(SwapPointer, pointer_commits, Swap)
  FIRN_WRITE(CommitTables, file_commits, CommitTables)
  FIRN_READ(ListHistory, history, List)
  FIRN_READ(GetCommit, history, GetCommit)
  FIRN_READ(GetStream, history, GetStream)
  FIRN_READ(GetConflict, refusals, Get)

#undef FIRN_WRITE
#undef FIRN_READ
#undef FIRN_RPC

  grpc::Status PlanScan(grpc::ServerContext* call, const v1::PlanScanRequest* request,
                        grpc::ServerWriter<v1::PlanScanResponse>* writer) override {
    Stream<v1::PlanScanResponse> stream(*call, *writer, draining_);
    return ToGrpc(catalog_.scans().Plan(*request, stream));
  }

  grpc::Status WatchTable(grpc::ServerContext* call, const v1::WatchTableRequest* request,
                          grpc::ServerWriter<v1::WatchTableResponse>* writer) override {
    Stream<v1::WatchTableResponse> stream(*call, *writer, draining_);
    return ToGrpc(catalog_.history().Watch(*request, stream));
  }

 private:
  template <typename Message>
  class Stream final : public catalog::Sink<Message> {
   public:
    Stream(const grpc::ServerContext& call, grpc::ServerWriter<Message>& writer,
           const std::atomic<bool>& draining)
        : call_(call), writer_(writer), draining_(draining) {}

    bool Send(const Message& message) override { return writer_.Write(message); }
    bool IsOpen() const override { return !draining_ && !call_.IsCancelled(); }

   private:
    const grpc::ServerContext& call_;
    grpc::ServerWriter<Message>& writer_;
    const std::atomic<bool>& draining_;
  };

  template <typename Response>
  static grpc::Status Answer(absl::StatusOr<Response> result, Response& response) {
    if (result.ok()) response.Swap(&*result);
    return ToGrpc(result.status());
  }

  catalog::Catalog& catalog_;
  std::atomic<bool> draining_ = false;
};

}  // namespace firn::grpc_door
