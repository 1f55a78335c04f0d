#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/base/mutex.h"

namespace firn {

// A kind of background job. Define each as a constant, with a name of its own.
struct JobKind {
  absl::string_view name;
};

// Runs background jobs, each known by its kind and a key, such as a table's UUID. Each kind has
// threads of its own, so that none holds up another, and a job never runs twice at once. Delays are
// in real time, whatever the time of day does. Thread-safe. The destructor waits for the jobs that
// are running, so declare a runner after all that they use.
class JobRunner {
 public:
  // Does the job, and returns how soon it must run again. If it throws, it is retried with backoff.
  using Handler = std::function<absl::Duration(const std::string& key)>;
  // What a handler returns when nothing is left to do.
  static constexpr absl::Duration kDone = absl::InfiniteDuration();

  // How many jobs of a kind run at once. A job that is slow stops counting against `usual`, up to
  // `most` in all, so that a few hung jobs do not hold up the rest.
  struct Threads {
    Threads(int count) : Threads(count, count) {}  // NOLINT(google-explicit-constructor)
    Threads(int usual, int most) : usual(usual), most(most) {}

    int usual;
    int most;
  };

  ~JobRunner() { Stop(); }

  // Starts the threads of one kind of job; call it once for each kind. Jobs that were scheduled
  // before this call wait for it.
  void Start(JobKind kind, Threads threads, const Handler& handler);

  // Waits for the jobs that are running, and starts no more.
  void Stop();

  // Long jobs poll this, and end early if it is true.
  bool is_stopping() const { return stopping_; }

  // Makes the job start within `delay`. An earlier time that is already scheduled is kept.
  void Schedule(JobKind kind, const std::string& key, absl::Duration delay = absl::ZeroDuration());

 private:
  using Instant = std::chrono::steady_clock::time_point;

  // The jobs of one kind, by key.
  struct Queue {
    absl::flat_hash_map<std::string, Instant> due;
    std::set<std::pair<Instant, std::string>> soonest_first;  // The entries of `due`.
    absl::flat_hash_map<std::string, Instant> running;        // With their start times.
    Threads limits = 0;
    int threads = 0;
    Handler handler;
    absl::flat_hash_map<std::string, absl::Duration> backoff;  // For jobs whose last run threw.
    CondVar changed;
  };

  void AddThread(JobKind kind, Queue& queue) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // When the `usual` number of threads allows another job of the queue to start.
  static Instant NextStart(const Queue& queue);
  // Takes the next job that is due and marks it as running. Nothing once the runner is stopping.
  std::optional<std::string> AwaitDueJob(JobKind kind);
  void Run(JobKind kind, const std::string& key, const Handler& handler);

  std::atomic<bool> stopping_ = false;
  Mutex mutex_;
  std::map<absl::string_view, Queue> queues_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace firn
