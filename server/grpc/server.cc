#include "server/grpc/server.h"

#include <chrono>

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "server/base/limits.h"
#include "server/base/log.h"
#include "server/grpc/service.h"

namespace firn::grpc_door {
namespace {

// Leaves time to publish within the 30 seconds that Kubernetes allows by default.
constexpr std::chrono::seconds kDrainTime(10);
// Each call has a thread. gRPC ends those that finish while this many are idle, and under load
// would spend its time starting them again.
constexpr int kMaxIdleThreads = 512;
// Finds clients that vanished without closing their connection, and so ends their watches.
constexpr int kKeepaliveMs = 60'000;

class GrpcServer final : public Server {
 public:
  GrpcServer(const std::string& address, catalog::Catalog& catalog) : service_(catalog) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port_);
    // By default a second server could share the port, and take half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
    builder.SetMaxReceiveMessageSize(limits::kMaxRequestBytes);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxIdleThreads);
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
  }

  ~GrpcServer() override {
    if (!is_listening()) return;
    server_->GetHealthCheckService()->Shutdown();
    service_.EndWatches();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  bool is_listening() const { return server_ != nullptr; }
  int port() const override { return port_; }

  void SetServing(bool serving) override {
    for (const char* name : {"", v1::CatalogService::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(name, serving);
    }
  }

 private:
  Service service_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const std::string& host, int port,
                                                      catalog::Catalog& catalog) {
  gpr_set_log_function([](gpr_log_func_args* event) { log::Debug("gRPC: ", event->message); });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  auto server = std::make_unique<GrpcServer>(absl::StrCat(host, ":", port), catalog);
  if (!server->is_listening()) {
    return absl::UnavailableError(
        "the port is already in use, or the address is not this machine's");
  }
  server->SetServing(true);
  return server;
}

}  // namespace firn::grpc_door
