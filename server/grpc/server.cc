#include "server/grpc/server.h"

#include <chrono>

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "absl/strings/match.h"
#include "server/base/limits.h"
#include "server/base/log.h"
#include "server/grpc/commit_calls.h"

namespace firn::grpc_door {
namespace {

// Each call but Commit has a thread. gRPC ends those that finish while this many are idle, and
// under load would spend its time starting them again.
constexpr int kMaxIdleThreads = 512;
// Finds clients that vanished without closing their connection, and so ends their watches.
constexpr int kKeepaliveMs = 60'000;

// gRPC answers a request that protobuf cannot parse with a bare INTERNAL, which would tell a writer
// that its commit may have landed.
class ExplainUnparsable final : public grpc::experimental::Interceptor {
 public:
  struct Factory final : grpc::experimental::ServerInterceptorFactoryInterface {
    Interceptor* CreateServerInterceptor(grpc::experimental::ServerRpcInfo* call) override {
      // Commit parses for itself.
      return absl::EndsWith(call->method(), "/Commit") ? nullptr : new ExplainUnparsable;
    }
  };

  void Intercept(grpc::experimental::InterceptorBatchMethods* call) override {
    if (call->QueryInterceptionHookPoint(
            grpc::experimental::InterceptionHookPoints::PRE_SEND_STATUS)) {
      const grpc::Status status = call->GetSendStatus();
      if (status.error_code() == grpc::INTERNAL && status.error_message().empty()) {
        call->ModifySendStatus({grpc::INVALID_ARGUMENT, kUnparsable});
      }
    }
    call->Proceed();
  }
};

class GrpcServer final : public Server {
 public:
  GrpcServer(const std::string& address, catalog::Catalog& catalog) : service_(catalog) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port_);
    // By default a second server could share the port, and take half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.SetMaxReceiveMessageSize(limits::kMaxRequestBytes);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxIdleThreads);
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>>
        interceptors;
    interceptors.push_back(std::make_unique<ExplainUnparsable::Factory>());
    builder.experimental().SetInterceptorCreators(std::move(interceptors));
    builder.RegisterService(&service_);
    commit_calls_.emplace(builder, service_, catalog.file_commits());
    server_ = builder.BuildAndStart();
    if (is_listening()) commit_calls_->Start();
  }

  ~GrpcServer() override {
    if (!is_listening()) return;
    server_->GetHealthCheckService()->Shutdown();
    service_.EndWatches();
    server_->Shutdown(std::chrono::system_clock::now() + limits::kDrainTime);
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
  std::optional<CommitCalls> commit_calls_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const std::string& host, int port,
                                                      catalog::Catalog& catalog) {
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        log::Debug("protobuf: ", message);
      });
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
