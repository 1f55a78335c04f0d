#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/util/status.h"
#include "server/base/mutex.h"
#include "server/base/threads/cancellation.h"

namespace firn {

// One T for each key, which exists only while someone holds it. Thread-safe, and must outlive
// what it hands out.
template <typename T>
class Keyed {
 public:
  std::shared_ptr<T> Hold(const std::string& key) {
    const MutexLock lock(mutex_);
    std::weak_ptr<T>& slot = held_[key];
    std::shared_ptr<T> value = slot.lock();
    if (value == nullptr) {
      slot = value = std::shared_ptr<T>(new T, [this, key](T* last) {
        delete last;
        Forget(key);
      });
    }
    return value;
  }

  // Null if nobody holds the key.
  std::shared_ptr<T> Find(const std::string& key) {
    const MutexLock lock(mutex_);
    const auto found = held_.find(key);
    return found == held_.end() ? nullptr : found->second.lock();
  }

 private:
  void Forget(const std::string& key) {
    const MutexLock lock(mutex_);
    const auto found = held_.find(key);
    if (found != held_.end() && found->second.expired()) held_.erase(found);
  }

  Mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<T>> held_ ABSL_GUARDED_BY(mutex_);
};

// Excludes other holders of the same key while it lives. Unlike a Mutex, it may be held during I/O;
// docs/architecture.md gives the order in which such locks are taken.
class KeyedLock {
 public:
  KeyedLock(Keyed<std::mutex>& mutexes, const std::string& key)
      : mutex_(mutexes.Hold(key)), lock_(*mutex_) {}

  // Takes the lock, unless this thread's call is cancelled first; see CancellationScope.
  static absl::StatusOr<KeyedLock> Await(Keyed<std::mutex>& mutexes, const std::string& key) {
    std::shared_ptr<std::mutex> mutex = mutexes.Hold(key);
    RETURN_IF_ERROR(LockUnlessCancelled(*mutex));
    return KeyedLock(std::move(mutex));
  }

  // Takes the lock only if nobody holds it.
  static std::optional<KeyedLock> IfFree(Keyed<std::mutex>& mutexes, const std::string& key) {
    std::shared_ptr<std::mutex> mutex = mutexes.Hold(key);
    if (!mutex->try_lock()) return std::nullopt;
    return KeyedLock(std::move(mutex));
  }

 private:
  explicit KeyedLock(std::shared_ptr<std::mutex> locked)
      : mutex_(std::move(locked)), lock_(*mutex_, std::adopt_lock) {}

  std::shared_ptr<std::mutex> mutex_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace firn
