#include "firn/client.h"

#include <atomic>

#include <grpcpp/grpcpp.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "absl/random/random.h"
#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/cpp/channel.h"
#include "client/cpp/resend.h"
#include "common/util/status.h"
#include "common/util/uuid.h"
#include "common/wire/details.h"

namespace firn {
namespace {

using Stub = v1::CatalogService::Stub;

constexpr absl::Duration kReconnectWait = absl::Milliseconds(100);
// The minimum time between DNS look-ups of an unreachable server. gRPC's default is 30 seconds.
constexpr int kLookUpIntervalMs = 1000;
// Limits one attempt to connect. A server's old address may never answer, and its name is not
// resolved again until the attempt has failed.
constexpr int kConnectTimeoutMs = 5000;

template <typename Request, typename Response>
using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

// Whether the call failed before it reached a server. Only gRPC's message text tells.
bool WasNeverSent(const absl::Status& status) {
  return absl::IsUnavailable(status) &&
         (absl::StartsWith(status.message(), "connections to all backends failing") ||
          absl::StartsWith(status.message(), "DNS resolution failed"));
}

absl::Status FromGrpc(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return wire::FromTrailers({status.error_code(), status.error_message(), status.error_details()});
}

void LogToStandardError(const std::string& line) {
  static spdlog::logger logger("firn", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.info("{}", line);
}

grpc::ChannelArguments DefaultChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // gRPC's default reconnect backoff, from one second to two minutes, would outlast our resends.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kLookUpIntervalMs);
  // Despite its name, MIN_RECONNECT_BACKOFF limits one attempt to connect.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
  // Keepalives detect a replica whose machine has died without closing its connections.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

void FillOutcome(Outcome& outcome, const v1::CommitResponse& response) {
  outcome.version = response.version();
  if (response.has_snapshot_id()) outcome.snapshot_id = response.snapshot_id();
  outcome.snapshot_is_exact = response.snapshot_is_exact();
}

template <typename PointerResponse>
void FillOutcome(Outcome& outcome, const PointerResponse& response) {
  outcome.version = response.table().version();
  outcome.metadata_location = response.table().metadata_location();
  if constexpr (requires { response.source_version(); }) {
    outcome.source_version = response.source_version();
  }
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
        replicas_(Connect(options_, DefaultChannelArguments())),
        replica_count_(replicas_.size()) {
    if (!options_.log) options_.log = LogToStandardError;
  }

  const ClientOptions& options() const { return options_; }

  // Runs `attempt` against the next replica. After UNAVAILABLE, tries the other replicas if the
  // call was never sent or `may_repeat` is true. `attempt` may change `may_repeat`.
  absl::Status Send(const bool& may_repeat, absl::Duration timeout,
                    absl::FunctionRef<absl::Status(Stub&, grpc::ClientContext&)> attempt) const {
    // One name may stand for several replicas.
    const size_t attempts = std::max<size_t>(replica_count_, may_repeat ? 2 : 1);
    const auto deadline = absl::ToChronoTime(absl::Now() + timeout);
    size_t index = next_++;
    for (size_t i = 1;; ++i, ++index) {
      const Replica replica = PickReplica(index);
      grpc::ClientContext call;
      call.set_deadline(deadline);
      AddToken(options_, call);
      absl::Status status = attempt(*replica.stub, call);
      if (i < attempts && (WasNeverSent(status) || (may_repeat && absl::IsUnavailable(status)))) {
        continue;
      }
      // Add the address, which gRPC's error leaves out.
      return WasNeverSent(status) ? Within(status, "no server answers at ", options_.address)
                                  : status;
    }
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request,
                                bool may_repeat = false) const {
    Response response;
    RETURN_IF_ERROR(Send(may_repeat, options_.timeout, [&](Stub& stub, grpc::ClientContext& call) {
      return FromGrpc((stub.*method)(&call, request, &response));
    }));
    return response;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Read(Method<Request, Response> method, const Request& request) const {
    return Call(method, request, /*may_repeat=*/true);
  }

  // Calls `visit` with each message of a streaming call. Cancels the call if `visit` fails.
  template <typename Request, typename Message>
  absl::Status Stream(std::unique_ptr<grpc::ClientReader<Message>> (Stub::*method)(
                          grpc::ClientContext*, const Request&),
                      const Request& request, absl::Duration timeout,
                      std::type_identity_t<absl::FunctionRef<absl::Status(Message&)>> visit) const {
    bool is_unread = true;
    return Send(is_unread, timeout, [&](Stub& stub, grpc::ClientContext& call) {
      const auto stream = (stub.*method)(&call, request);
      absl::Status status;
      for (Message message; stream->Read(&message); is_unread = false) {
        if (status.ok()) status = visit(message);
        if (!status.ok()) call.TryCancel();
      }
      status.Update(FromGrpc(stream->Finish()));
      return status;
    });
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
      FillOutcome(outcome, *response);
    }
    return outcome;
  }

 private:
  // Returns the first replica from `index` on that is not known to be down, and advances `index` to
  // it.
  Replica PickReplica(size_t& index) const {
    absl::ReleasableMutexLock lock(&mutex_);
    for (size_t i = 0; i < replica_count_; ++i, ++index) {
      const Replica& replica = replicas_[index % replica_count_];
      if (replica.channel->GetState(false) != GRPC_CHANNEL_TRANSIENT_FAILURE) return replica;
    }
    // All replicas are down. While a name does not resolve, as with a stopped container, a channel
    // backs off its look-ups for up to two minutes. Only a new channel resets that backoff.
    Replica& slot = replicas_[index % replica_count_];
    if (absl::Now() - slot.opened >= absl::Milliseconds(kLookUpIntervalMs)) {
      slot = ConnectTo(slot.address, options_, DefaultChannelArguments());
    }
    Replica replica = slot;
    lock.Release();
    // Wait briefly for the connection. A call would fail at once, and gRPC polls a connection that
    // nobody waits for only every five seconds.
    replica.channel->WaitForConnected(absl::ToChronoTime(absl::Now() + kReconnectWait));
    return replica;
  }

  ClientOptions options_;
  mutable absl::Mutex mutex_;
  mutable std::vector<Replica> replicas_ ABSL_GUARDED_BY(mutex_);
  const size_t replica_count_;
  // The first replica is random, so that many short-lived clients spread their calls.
  mutable std::atomic<size_t> next_ = absl::Uniform<uint16_t>(absl::BitGen());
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

Outcome Client::RestoreTable(v1::RestoreTableRequest request) const {
  return connection_->Commit(&Stub::RestoreTable, std::move(request));
}

Outcome Client::TagVersion(v1::TagVersionRequest request) const {
  return connection_->Commit(&Stub::TagVersion, std::move(request));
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
    FillOutcome(outcomes[i], response->commits(i));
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
  v1::Table table;
  const auto take = [&](v1::PlanScanResponse& message) {
    if (message.has_table()) table = message.table();
    for (auto& task : *message.mutable_tasks()) visit(task);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(connection_->Stream(&Stub::PlanScan, request, options().timeout, take));
  return table;
}

absl::Status Client::WatchTable(v1::WatchTableRequest request,
                                const std::function<bool(const v1::CommitInfo&)>& visit) const {
  bool wanted = true;
  for (int failures = 1;; ++failures) {
    const auto take = [&](const v1::WatchTableResponse& message) {
      for (const v1::CommitInfo& commit : message.commits()) wanted = wanted && visit(commit);
      *request.mutable_after() = message.position();
      failures = 1;
      return wanted ? absl::OkStatus() : absl::CancelledError();
    };
    absl::Status status =
        connection_->Stream(&Stub::WatchTable, request, absl::InfiniteDuration(), take);
    if (!wanted) return absl::OkStatus();
    if (!absl::IsUnavailable(status) || failures >= options().resend.max_attempts) return status;
    absl::SleepFor(options().resend.DelayAfter(failures));
  }
}

absl::Status Client::Backup(
    const std::function<absl::Status(const v1::BackupResponse&)>& write) const {
  return connection_->Stream(&Stub::Backup, v1::BackupRequest(), absl::InfiniteDuration(), write);
}

absl::Status Client::FindOrphans(
    const v1::FindOrphansRequest& request,
    const std::function<void(const v1::FindOrphansResponse&)>& visit) const {
  return connection_->Stream(&Stub::FindOrphans, request, absl::InfiniteDuration(),
                             [&](const v1::FindOrphansResponse& message) {
                               visit(message);
                               return absl::OkStatus();
                             });
}

absl::Status Client::CreateNamespace(const v1::CreateNamespaceRequest& request) const {
  return connection_->Call(&Stub::CreateNamespace, request).status();
}

absl::StatusOr<v1::GetNamespaceResponse> Client::GetNamespace(
    const v1::GetNamespaceRequest& request) const {
  return connection_->Read(&Stub::GetNamespace, request);
}

absl::StatusOr<v1::ListNamespacesResponse> Client::ListNamespaces(
    const v1::ListNamespacesRequest& request) const {
  return connection_->Read(&Stub::ListNamespaces, request);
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
  return TableOf(connection_->Read(&Stub::GetTable, request));
}

absl::StatusOr<v1::ListTablesResponse> Client::ListTables(
    const v1::ListTablesRequest& request) const {
  return connection_->Read(&Stub::ListTables, request);
}

absl::Status Client::RenameTable(const v1::RenameTableRequest& request) const {
  return connection_->Call(&Stub::RenameTable, request).status();
}

absl::StatusOr<v1::DropTableResponse> Client::DropTable(const v1::DropTableRequest& request) const {
  return connection_->Call(&Stub::DropTable, request);
}

absl::StatusOr<v1::Table> Client::UndropTable(const v1::UndropTableRequest& request) const {
  return TableOf(connection_->Call(&Stub::UndropTable, request));
}

absl::StatusOr<v1::ListDroppedTablesResponse> Client::ListDroppedTables(
    const v1::ListDroppedTablesRequest& request) const {
  return connection_->Read(&Stub::ListDroppedTables, request);
}

absl::StatusOr<v1::ListHistoryResponse> Client::ListHistory(
    const v1::ListHistoryRequest& request) const {
  return connection_->Read(&Stub::ListHistory, request);
}

absl::StatusOr<v1::GetCommitResponse> Client::GetCommit(const v1::GetCommitRequest& request) const {
  return connection_->Read(&Stub::GetCommit, request);
}

absl::StatusOr<v1::GetStreamResponse> Client::GetStream(const v1::GetStreamRequest& request) const {
  return connection_->Read(&Stub::GetStream, request);
}

absl::StatusOr<v1::GetConflictResponse> Client::GetConflict(
    const v1::GetConflictRequest& request) const {
  return connection_->Read(&Stub::GetConflict, request);
}

absl::StatusOr<v1::ExplainConflictResponse> Client::ExplainConflict(
    const v1::ExplainConflictRequest& request) const {
  return connection_->Read(&Stub::ExplainConflict, request);
}

absl::StatusOr<v1::ExplainReadResponse> Client::ExplainRead(
    const v1::ExplainReadRequest& request) const {
  return connection_->Read(&Stub::ExplainRead, request);
}

absl::StatusOr<v1::ListConflictsResponse> Client::ListConflicts(
    const v1::ListConflictsRequest& request) const {
  return connection_->Read(&Stub::ListConflicts, request);
}

absl::StatusOr<v1::ListWritersResponse> Client::ListWriters(
    const v1::ListWritersRequest& request) const {
  return connection_->Read(&Stub::ListWriters, request);
}

absl::StatusOr<v1::DiffTableResponse> Client::DiffTable(const v1::DiffTableRequest& request) const {
  return connection_->Read(&Stub::DiffTable, request);
}

absl::StatusOr<v1::DiagnoseTableResponse> Client::DiagnoseTable(
    const v1::DiagnoseTableRequest& request) const {
  return connection_->Read(&Stub::DiagnoseTable, request);
}

absl::StatusOr<v1::CheckTableResponse> Client::CheckTable(
    const v1::CheckTableRequest& request) const {
  return connection_->Call(&Stub::CheckTable, request);
}

absl::StatusOr<v1::ConfirmRestoreResponse> Client::ConfirmRestore(
    const v1::ConfirmRestoreRequest& request) const {
  return connection_->Call(&Stub::ConfirmRestore, request);
}

}  // namespace firn
