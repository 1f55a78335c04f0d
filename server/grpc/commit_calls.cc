#include "server/grpc/commit_calls.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <grpcpp/alarm.h>

namespace firn::grpc_door {
namespace {

// Past this many, the pipeline's one thread is the limit.
constexpr unsigned kMaxPollers = 4;
// Calls that a queue can take up at once.
constexpr int kAwaitedCalls = 32;
// A larger request would keep a poller from the network for over a millisecond.
constexpr size_t kMaxQuickBytes = 32 << 10;
// For the commits that may block. More wait their turn.
constexpr size_t kMaxWorkers = 1024;
constexpr std::chrono::milliseconds kDrainPoll(1);

}  // namespace

// Its own tag: for the request's arrival, the pipeline's answer, and that answer's departure.
class CommitCalls::Call {
 public:
  Call(CommitCalls& owner, grpc::ServerCompletionQueue& queue) : owner_(owner), queue_(queue) {
    ++owner_.calls_;
    owner_.service_.RequestCommit(&context_, &bytes_, &writer_, &queue, &queue, this);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --owner_.calls_; }

  // Returns false once it is over.
  bool Proceed() {
    const Awaited came = std::exchange(awaited_, Awaited::kDeparture);
    if (came == Awaited::kAnswer) answer_ ? Finish(*answer_) : OnWorker(&Call::Commit);
    if (came == Awaited::kRequest) {
      new Call(owner_, queue_);
      Begin();
    }
    return came != Awaited::kDeparture;
  }

 private:
  enum class Awaited : uint8_t { kRequest, kAnswer, kDeparture };

  void Begin() {
    if (bytes_.Length() > kMaxQuickBytes) {
      OnWorker(&Call::ParseAndCommit);
      return;
    }
    Guarded([this] {
      if (!Parse()) return;
      owner_.commits_.TryCommit(request_, [this](catalog::FileCommits::Answer answer) {
        // A poller takes it from here, so that the pipeline can go on to its next batch.
        answer_ = std::move(answer);
        awaited_ = Awaited::kAnswer;
        answered_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), this);
      });
    });
  }

  void OnWorker(void (Call::*work)()) {
    Guarded([&] { owner_.workers_.Run([this, work] { Guarded([&] { (this->*work)(); }); }); });
  }

  // As gRPC does for the other RPCs.
  void Guarded(absl::FunctionRef<void()> work) {
    try {
      work();
    } catch (const std::exception& error) {
      Finish(absl::InternalError(error.what()));
    }
  }

  // Answers a request that it cannot take.
  bool Parse() {
    const bool parsed =
        grpc::SerializationTraits<v1::CommitRequest>::Deserialize(&bytes_, &request_).ok();
    const absl::Status known = parsed ? CheckAllKnown(request_) : Invalid(kUnparsable);
    if (!known.ok()) Finish(known);
    return known.ok();
  }

  void Commit() { Finish(owner_.commits_.Commit(request_)); }

  void ParseAndCommit() {
    if (Parse()) Commit();
  }

  // The call may be gone by the time that this returns.
  void Finish(const absl::StatusOr<v1::CommitResponse>& answer) {
    if (!answer.ok()) {
      writer_.FinishWithError(ToGrpc(answer.status()), this);
      return;
    }
    const grpc::Slice bytes(answer->SerializeAsString());
    writer_.Finish(grpc::ByteBuffer(&bytes, 1), grpc::Status::OK, this);
  }

  CommitCalls& owner_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context_};
  grpc::ByteBuffer bytes_;
  google::protobuf::Arena arena_;
  v1::CommitRequest& request_ = *google::protobuf::Arena::CreateMessage<v1::CommitRequest>(&arena_);
  Awaited awaited_ = Awaited::kRequest;
  catalog::FileCommits::Answer answer_;
  grpc::Alarm answered_;
};

CommitCalls::CommitCalls(grpc::ServerBuilder& builder, Service& service,
                         catalog::FileCommits& commits)
    : service_(service), commits_(commits), workers_(kMaxWorkers) {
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
    auto* call = static_cast<Call*>(tag);
    if (!ok || !call->Proceed()) delete call;
  }
}

}  // namespace firn::grpc_door
