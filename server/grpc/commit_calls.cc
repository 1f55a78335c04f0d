#include "server/grpc/commit_calls.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <grpcpp/alarm.h>

#include "server/base/threads/cancellation.h"

namespace firn::grpc_api {
namespace {

// More polling threads would not help, as the pipeline's one thread is then the limit.
constexpr unsigned kMaxPollers = 4;
// How many Call objects wait for a request on each completion queue.
constexpr int kAwaitedCalls = 32;
// A larger request would keep a poller from the network for over a millisecond.
constexpr size_t kMaxQuickBytes = 32 << 10;
constexpr std::chrono::milliseconds kDrainPoll(1);

}  // namespace

// One `Commit` call. All of its events come through one completion queue, and so on one thread. It
// deletes itself after the last event.
class CommitCalls::Call {
 public:
  // A tag for the completion queue: the call, and the method that handles the event.
  struct Event {
    Call* call;
    void (Call::*handle)(bool ok);
  };

  Call(CommitCalls& owner, grpc::ServerCompletionQueue& queue) : owner_(owner), queue_(queue) {
    ++owner_.calls_;
    context_.AsyncNotifyWhenDone(&closed_);
    owner_.service_.RequestCommit(&context_, &bytes_, &writer_, &queue, &queue, &arrived_);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --owner_.calls_; }

 private:
  void OnArrived(bool ok) {
    if (!ok) {  // The server is stopping, and no other event will come.
      delete this;
      return;
    }
    new Call(owner_, queue_);
    Begin();
  }

  void OnAnswered(bool) { answer_ ? Finish(*answer_) : OnWorker(&Call::Commit); }

  void OnResponseSent(bool) {
    is_response_sent_ = true;
    if (is_closed_) delete this;
  }

  // gRPC has ended the call. If it has not been answered yet, the client has gone.
  void OnClosed(bool) {
    is_closed_ = true;
    if (is_response_sent_) delete this;
  }

  void Begin() {
    exchange_.Begin();
    Guarded([this] {
      const absl::Status known = exchange_.Authenticate(/*may_wait=*/false);
      if (IsWouldBlock(known) || (known.ok() && bytes_.Length() > kMaxQuickBytes)) {
        OnWorker(&Call::AdmitAndCommit);
        return;
      }
      if (!Admit(known)) return;
      owner_.commits_.TryQuickCommit(
          request_, exchange_.caller(), [this](catalog::FileCommitRpcs::QuickAnswer answer) {
            // Hand the answer to a polling thread, so that the pipeline can start its next batch.
            answer_ = std::move(answer);
            alarm_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &answered_);
          });
    });
  }

  void OnWorker(void (Call::*work)()) {
    Guarded([&] { owner_.workers_.Run([this, work] { Guarded([&] { (this->*work)(); }); }); });
  }

  void Guarded(absl::FunctionRef<void()> work) {
    const std::string id = exchange_.id();  // The call may end before `work` does.
    const log::ForRequest logging(id);
    try {
      work();
    } catch (const std::exception& error) {
      Finish(absl::InternalError(error.what()));
    }
  }

  // Admits the caller, and parses and authorizes the request. If that fails, answers the call and
  // returns false. `status` is the result of authentication.
  bool Admit(absl::Status status) {
    if (status.ok()) status = exchange_.AdmitCaller();
    if (status.ok()) status = exchange_.Parse(bytes_, auth::Level::kWrite, request_);
    if (status.ok()) status = exchange_.Admit(auth::Level::kWrite, request_);
    if (!status.ok()) Finish(status);
    return status.ok();
  }

  void Commit() {
    const CancellationScope waits(exchange_.caller().is_cancelled);
    Finish(owner_.commits_.Commit(request_, exchange_.caller()));
  }

  void AdmitAndCommit() {
    if (Admit(exchange_.Authenticate())) Commit();
  }

  // Sends the answer. This object may have been deleted by the time that Finish returns.
  void Finish(const absl::StatusOr<v1::CommitResponse>& answer) {
    exchange_.NoteReplay(answer.ok() && answer->replayed());
    const grpc::Status status = exchange_.Finish("Commit", answer.status());
    answer.ok() ? writer_.Finish(Serialize(*answer), status, &response_sent_)
                : writer_.FinishWithError(status, &response_sent_);
  }

  CommitCalls& owner_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  Exchange exchange_{owner_.gate_, context_, [this] { return is_closed_.load(); }};
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context_};
  grpc::ByteBuffer bytes_;
  google::protobuf::Arena arena_;
  v1::CommitRequest& request_ = *google::protobuf::Arena::CreateMessage<v1::CommitRequest>(&arena_);
  catalog::FileCommitRpcs::QuickAnswer answer_;
  grpc::Alarm alarm_;
  Event arrived_{this, &Call::OnArrived};
  Event answered_{this, &Call::OnAnswered};  // TryQuickCommit has finished.
  Event response_sent_{this, &Call::OnResponseSent};
  Event closed_{this, &Call::OnClosed};
  bool is_response_sent_ = false;
  std::atomic<bool> is_closed_ = false;
};

CommitCalls::CommitCalls(grpc::ServerBuilder& builder, Service& service,
                         catalog::FileCommitRpcs& commits, auth::Gate& gate)
    : service_(service), commits_(commits), gate_(gate), workers_(gate.capacity().max_threads()) {
  queues_.resize(std::clamp(std::thread::hardware_concurrency() / 2, 1U, kMaxPollers));
  for (auto& queue : queues_) {
    queue = builder.AddCompletionQueue();
    pollers_.emplace_back([&polled = *queue] { Poll(polled); });
  }
}

CommitCalls::~CommitCalls() {
  while (calls_ > 0) std::this_thread::sleep_for(kDrainPoll);
  for (const auto& queue : queues_) queue->Shutdown();
  for (std::thread& poller : pollers_) poller.join();
}

void CommitCalls::Start() {
  for (const auto& queue : queues_) {
    for (int i = 0; i < kAwaitedCalls; ++i) new Call(*this, *queue);
  }
}

void CommitCalls::Poll(grpc::ServerCompletionQueue& queue) {
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) {
    const auto [call, handle] = *static_cast<Call::Event*>(tag);
    (call->*handle)(ok);
  }
}

}  // namespace firn::grpc_api
