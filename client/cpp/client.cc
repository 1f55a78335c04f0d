#include "firn/client.h"

#include <grpcpp/grpcpp.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "client/cpp/channel.h"
#include "client/cpp/resend.h"
#include "firn/v1/catalog.grpc.pb.h"
#include "util/status.h"
#include "util/uuid.h"
#include "wire/details.h"

namespace firn {
namespace {

using Stub = v1::CatalogService::Stub;

constexpr absl::Duration kReconnectWait = absl::Milliseconds(100);

template <typename Request, typename Response>
using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

absl::Status FromGrpc(const grpc::Status& status, const std::string& address) {
  if (status.ok()) return absl::OkStatus();
  const absl::Status converted =
      wire::FromTrailers({status.error_code(), status.error_message(), status.error_details()});
  // gRPC's own words do not say where it tried.
  const bool unreachable = absl::StartsWith(converted.message(), "failed to connect");
  return unreachable ? Within(converted, "no server answers at ", address) : converted;
}

void LogToStandardError(const std::string& line) {
  static spdlog::logger logger("firn", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.info("{}", line);
}

grpc::ChannelArguments Arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // gRPC's defaults, from one second to two minutes, would outlast our resends.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return arguments;
}

void Fill(Outcome& outcome, const v1::CommitResponse& response) {
  outcome.version = response.version();
  if (response.has_snapshot_id()) outcome.snapshot_id = response.snapshot_id();
}

template <typename PointerResponse>
void Fill(Outcome& outcome, const PointerResponse& response) {
  outcome.version = response.table().version();
  outcome.metadata_location = response.table().metadata_location();
}

template <typename Response>
absl::StatusOr<v1::Table> TableOf(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return response->table();
}

}  // namespace

class Client::Connection {
 public:
  explicit Connection(ClientOptions options)
      : options_(std::move(options)),
        channel_(Connect(options_, Arguments())),
        stub_(v1::CatalogService::NewStub(channel_)) {
    if (!options_.log) options_.log = LogToStandardError;
  }

  const ClientOptions& options() const { return options_; }
  Stub& stub() const { return *stub_; }

  void PrepareEndless(grpc::ClientContext& call) const {
    // A call would fail at once, and gRPC looks after a connection that nobody waits for only every
    // five seconds.
    if (channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      channel_->WaitForConnected(absl::ToChronoTime(absl::Now() + kReconnectWait));
    }
    AddToken(options_, call);
  }

  void Prepare(grpc::ClientContext& call) const {
    PrepareEndless(call);
    call.set_deadline(absl::ToChronoTime(absl::Now() + options_.timeout));
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) const {
    grpc::ClientContext call;
    Prepare(call);
    Response response;
    RETURN_IF_ERROR(FromGrpc((stub().*method)(&call, request, &response), options_.address));
    return response;
  }

  template <typename Request, typename Response>
  Outcome Commit(Method<Request, Response> method, Request request) const {
    if (request.commit_id().empty()) request.set_commit_id(NewUuid());
    if (request.writer().empty()) request.set_writer(options_.writer);
    absl::StatusOr<Response> response;
    Outcome outcome = SendUntilCertain(options_, request.commit_id(), [&] {
      response = Call(method, request);
      return response.status();
    });
    if (response.ok()) {
      outcome.replayed = response->replayed();
      Fill(outcome, *response);
    }
    return outcome;
  }

 private:
  ClientOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
};

Client::Client(ClientOptions options)
    : connection_(std::make_shared<const Connection>(std::move(options))) {}

const ClientOptions& Client::options() const { return connection_->options(); }

Outcome Client::Commit(v1::CommitRequest request) const {
  return connection_->Commit(&Stub::Commit, std::move(request));
}

Outcome Client::SwapPointer(v1::SwapPointerRequest request) const {
  return connection_->Commit(&Stub::SwapPointer, std::move(request));
}

Outcome Client::UpdateTable(v1::UpdateTableRequest request) const {
  return connection_->Commit(&Stub::UpdateTable, std::move(request));
}

std::vector<Outcome> Client::CommitTables(v1::CommitTablesRequest request) const {
  if (request.commits().empty()) return {};
  const std::string shared_id = NewUuid();
  for (v1::CommitRequest& commit : *request.mutable_commits()) {
    if (commit.commit_id().empty()) commit.set_commit_id(shared_id);
    if (commit.writer().empty()) commit.set_writer(options().writer);
  }
  absl::StatusOr<v1::CommitTablesResponse> response;
  const Outcome shared = SendUntilCertain(options(), request.commits(0).commit_id(), [&] {
    response = connection_->Call(&Stub::CommitTables, request);
    return response.status();
  });
  std::vector<Outcome> outcomes(request.commits_size(), shared);
  for (int i = 0; i < request.commits_size(); ++i) {
    outcomes[i].commit_id = request.commits(i).commit_id();
    if (!response.ok() || i >= response->commits_size()) continue;
    outcomes[i].replayed = response->commits(i).replayed();
    Fill(outcomes[i], response->commits(i));
  }
  return outcomes;
}

absl::StatusOr<Scan> Client::PlanScan(const v1::PlanScanRequest& request) const {
  Scan scan;
  ASSIGN_OR_RETURN(scan.table, PlanScan(request, [&](v1::PlanScanResponse::Task& task) {
                     scan.tasks.push_back(std::move(task));
                   }));
  return scan;
}

absl::StatusOr<v1::Table> Client::PlanScan(
    const v1::PlanScanRequest& request,
    const std::function<void(v1::PlanScanResponse::Task&)>& visit) const {
  grpc::ClientContext call;
  connection_->Prepare(call);
  const auto stream = connection_->stub().PlanScan(&call, request);
  v1::Table table;
  for (v1::PlanScanResponse message; stream->Read(&message);) {
    if (message.has_table()) table = message.table();
    for (auto& task : *message.mutable_tasks()) visit(task);
  }
  RETURN_IF_ERROR(FromGrpc(stream->Finish(), options().address));
  return table;
}

absl::Status Client::WatchTable(v1::WatchTableRequest request,
                                const std::function<bool(const v1::CommitInfo&)>& visit) const {
  for (int failures = 1;; ++failures) {
    grpc::ClientContext call;
    connection_->PrepareEndless(call);
    const auto stream = connection_->stub().WatchTable(&call, request);
    bool wanted = true;
    for (v1::WatchTableResponse message; stream->Read(&message); failures = 1) {
      for (const v1::CommitInfo& commit : message.commits()) wanted = wanted && visit(commit);
      if (!wanted) call.TryCancel();
      *request.mutable_after() = message.position();
    }
    absl::Status status = FromGrpc(stream->Finish(), options().address);
    if (!wanted) return absl::OkStatus();
    if (!absl::IsUnavailable(status) || failures >= options().resend.max_attempts) return status;
    absl::SleepFor(options().resend.DelayAfter(failures));
  }
}

absl::Status Client::CreateNamespace(const v1::CreateNamespaceRequest& request) const {
  return connection_->Call(&Stub::CreateNamespace, request).status();
}

absl::StatusOr<v1::GetNamespaceResponse> Client::GetNamespace(
    const v1::GetNamespaceRequest& request) const {
  return connection_->Call(&Stub::GetNamespace, request);
}

absl::StatusOr<v1::ListNamespacesResponse> Client::ListNamespaces(
    const v1::ListNamespacesRequest& request) const {
  return connection_->Call(&Stub::ListNamespaces, request);
}

absl::StatusOr<v1::UpdateNamespaceResponse> Client::UpdateNamespace(
    const v1::UpdateNamespaceRequest& request) const {
  return connection_->Call(&Stub::UpdateNamespace, request);
}

absl::Status Client::DropNamespace(const v1::DropNamespaceRequest& request) const {
  return connection_->Call(&Stub::DropNamespace, request).status();
}

absl::StatusOr<v1::Table> Client::CreateTable(const v1::CreateTableRequest& request) const {
  return TableOf(connection_->Call(&Stub::CreateTable, request));
}

absl::StatusOr<v1::Table> Client::RegisterTable(const v1::RegisterTableRequest& request) const {
  return TableOf(connection_->Call(&Stub::RegisterTable, request));
}

absl::StatusOr<v1::Table> Client::GetTable(const v1::GetTableRequest& request) const {
  return TableOf(connection_->Call(&Stub::GetTable, request));
}

absl::StatusOr<v1::ListTablesResponse> Client::ListTables(
    const v1::ListTablesRequest& request) const {
  return connection_->Call(&Stub::ListTables, request);
}

absl::Status Client::RenameTable(const v1::RenameTableRequest& request) const {
  return connection_->Call(&Stub::RenameTable, request).status();
}

absl::StatusOr<v1::DropTableResponse> Client::DropTable(const v1::DropTableRequest& request) const {
  return connection_->Call(&Stub::DropTable, request);
}

absl::StatusOr<v1::ListHistoryResponse> Client::ListHistory(
    const v1::ListHistoryRequest& request) const {
  return connection_->Call(&Stub::ListHistory, request);
}

absl::StatusOr<v1::GetCommitResponse> Client::GetCommit(const v1::GetCommitRequest& request) const {
  return connection_->Call(&Stub::GetCommit, request);
}

absl::StatusOr<v1::GetStreamResponse> Client::GetStream(const v1::GetStreamRequest& request) const {
  return connection_->Call(&Stub::GetStream, request);
}

absl::StatusOr<v1::GetConflictResponse> Client::GetConflict(
    const v1::GetConflictRequest& request) const {
  return connection_->Call(&Stub::GetConflict, request);
}

absl::StatusOr<v1::CheckTableResponse> Client::CheckTable(
    const v1::CheckTableRequest& request) const {
  return connection_->Call(&Stub::CheckTable, request);
}

}  // namespace firn
