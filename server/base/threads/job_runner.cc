#include "server/base/threads/job_runner.h"

#include <algorithm>
#include <exception>

#include "server/base/log.h"

namespace firn {
namespace {

// The backoff after a run that throws. It doubles with each further one.
constexpr absl::Duration kFirstBackoff = absl::Milliseconds(250);
constexpr absl::Duration kLongestBackoff = absl::Minutes(1);

// A job that has run for this long is slow.
constexpr std::chrono::milliseconds kSlow(200);
// Delays are limited to this, so that adding one to a time point cannot overflow.
constexpr absl::Duration kLongestDelay = absl::Hours(24 * 365);

}  // namespace

void JobRunner::Start(JobKind kind, Threads threads, const Handler& handler) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[kind.name];
  queue.limits = threads;
  queue.handler = handler;
  AddThread(kind, queue);
}

void JobRunner::AddThread(JobKind kind, Queue& queue) {
  threads_.emplace_back([this, kind, handler = queue.handler] {
    while (const auto key = AwaitDueJob(kind)) Run(kind, *key, handler);
  });
  ++queue.threads;
}

JobRunner::Instant JobRunner::NextStart(const Queue& queue) {
  if (std::ssize(queue.running) < queue.limits.usual) return {};
  std::vector<Instant> starts;
  starts.reserve(queue.running.size());
  for (const auto& [key, start] : queue.running) starts.push_back(start);
  std::ranges::sort(starts, std::greater());
  return starts[queue.limits.usual - 1] + kSlow;
}

void JobRunner::Stop() {
  std::vector<std::thread> threads;
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
    threads.swap(threads_);
    for (auto& [name, queue] : queues_) queue.changed.NotifyAll();
  }
  for (std::thread& thread : threads) thread.join();
}

void JobRunner::Schedule(JobKind kind, const std::string& key, absl::Duration delay) {
  const Instant when =
      std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(std::min(delay, kLongestDelay));
  const MutexLock lock(mutex_);
  Queue& queue = queues_[kind.name];
  const auto [due, is_new] = queue.due.try_emplace(key, when);
  if (!is_new) {
    if (due->second <= when) return;
    queue.soonest_first.erase({std::exchange(due->second, when), key});
  }
  queue.soonest_first.emplace(when, key);
  queue.changed.NotifyAll();
}

std::optional<std::string> JobRunner::AwaitDueJob(JobKind kind) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[kind.name];
  while (!stopping_) {
    const auto next = std::ranges::find_if(
        queue.soonest_first, [&](const auto& job) { return !queue.running.contains(job.second); });
    const absl::Duration wait = next == queue.soonest_first.end()
                                    ? absl::InfiniteDuration()
                                    : absl::FromChrono(std::max(next->first, NextStart(queue)) -
                                                       std::chrono::steady_clock::now());
    if (wait > absl::ZeroDuration()) {
      queue.changed.Wait(mutex_, wait);
      continue;
    }
    std::string key = next->second;
    queue.soonest_first.erase(next);
    queue.due.erase(key);
    queue.running.emplace(key, std::chrono::steady_clock::now());
    // Keep one thread free, to wait for the next job.
    if (std::ssize(queue.running) == queue.threads && queue.threads < queue.limits.most) {
      AddThread(kind, queue);
    }
    return key;
  }
  return std::nullopt;
}

// Catches exceptions, such as bad_alloc. A crash would recur, as each restart resumes the job.
void JobRunner::Run(JobKind kind, const std::string& key, const Handler& handler) {
  absl::Duration delay = kDone;
  std::optional<std::string> exception;
  try {
    delay = handler(key);
  } catch (const std::exception& error) {
    exception = error.what();
  } catch (...) {
    exception = "an unknown exception";
  }
  {
    const MutexLock lock(mutex_);
    Queue& queue = queues_[kind.name];
    if (exception) {
      absl::Duration& backoff = queue.backoff[key];
      delay = backoff = std::clamp(2 * backoff, kFirstBackoff, kLongestBackoff);
    } else {
      queue.backoff.erase(key);
    }
    queue.running.erase(key);
    queue.changed.NotifyAll();
  }
  if (delay != kDone) Schedule(kind, key, delay);
  if (exception) {
    log::Error("a background job has failed, and runs again within ", absl::FormatDuration(delay),
               ": ", *exception);
  }
}

}  // namespace firn
