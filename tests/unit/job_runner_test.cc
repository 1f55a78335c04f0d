// Background jobs go on after an exception.
#include "server/base/threads/job_runner.h"

#include <atomic>
#include <new>
#include <thread>

#include "absl/synchronization/notification.h"
#include "server/catalog/catalog.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "server/warehouse/local_warehouse.h"
#include "tests/support/testing.h"

namespace firn {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(60);

TEST(JobRunnerTest, ARunThatThrowsIsRepeated) {
  struct NoException {};
  int runs = 0;
  absl::Notification done;
  JobRunner runner;
  runner.Start(catalog::Job::kIndex, 1, [&](const std::string& key) {
    EXPECT_EQ(key, "key");
    if (++runs == 1) throw std::bad_alloc();
    if (runs == 2) {
      throw NoException();  // NOLINT(bugprone-std-exception-baseclass): a job may throw anything.
    }
    done.Notify();
    return JobRunner::kDone;
  });
  runner.Schedule(catalog::Job::kIndex, "key");
  EXPECT_TRUE(done.WaitForNotificationWithTimeout(kPatience));
}

TEST(JobRunnerTest, AJobThatHangsHoldsUpNoOtherKind) {
  absl::Notification has_run_again;
  int runs = 0;
  JobRunner runner;
  runner.Start(catalog::Job::kPurge, 1, [&](const std::string&) {
    EXPECT_TRUE(has_run_again.WaitForNotificationWithTimeout(kPatience));
    return JobRunner::kDone;
  });
  runner.Start(catalog::Job::kPublish, 1, [&](const std::string&) {
    if (++runs == 1) return absl::ZeroDuration();
    has_run_again.Notify();
    return JobRunner::kDone;
  });
  runner.Schedule(catalog::Job::kPurge, "table");
  runner.Schedule(catalog::Job::kPublish, "table");
  EXPECT_TRUE(has_run_again.WaitForNotificationWithTimeout(kPatience));
}

TEST(JobRunnerTest, JobsThatHangHoldUpNoOtherJobOfTheirKind) {
  absl::Notification has_run;
  JobRunner runner;
  for (const char* key : {"hung 1", "hung 2", "hung 3", "quick"}) {
    runner.Schedule(catalog::Job::kPublish, key);
  }
  runner.Start(catalog::Job::kPublish, {1, 4}, [&](const std::string& key) {
    if (key == "quick") has_run.Notify();
    EXPECT_TRUE(has_run.WaitForNotificationWithTimeout(kPatience));
    return JobRunner::kDone;
  });
  EXPECT_TRUE(has_run.WaitForNotificationWithTimeout(kPatience));
}

// A real store, but for the first read of the sweeper and that of the upkeep pass, which throw.
class ThrowingStore final : public store::Store {
 public:
  struct Trap {
    void Spring() {
      const int before = calls++;
      if (before == 0) throw std::bad_alloc();
      if (before == 1) was_tried_again.Notify();
    }

    std::atomic<int> calls = 0;
    absl::Notification was_tried_again;
  };

  explicit ThrowingStore(std::unique_ptr<Store> real) : real_(std::move(real)) {}

  absl::StatusOr<store::MaybeValue> Get(const std::string& key) const override {
    return real_->Get(key);
  }
  absl::Status Scan(const store::Range& range, store::Order order,
                    store::Visitor visit) const override {
    if (range.begin == catalog::keys::AllOutcomes()) upkeep.Spring();
    return real_->Scan(range, order, visit);
  }
  absl::StatusOr<std::unique_ptr<Reader>> Snapshot() const override {
    if (std::this_thread::get_id() != test_thread_) sweeper.Spring();
    return real_->Snapshot();
  }
  absl::Status Health() const override { return real_->Health(); }
  absl::Status Recover() override { return real_->Recover(); }
  absl::Status Write(const store::Batch& batch) override { return real_->Write(batch); }

  mutable Trap upkeep;
  mutable Trap sweeper;

 private:
  std::unique_ptr<Store> real_;
  const std::thread::id test_thread_ = std::this_thread::get_id();
};

TEST(JobRunnerTest, TheSweeperAndTheUpkeepPassOutliveAnException) {
  const TempFolder folder;
  const SystemClock clock;
  ThrowingStore store(Must(store::OpenRocksDb(folder / "store")));
  const auto warehouse = Must(warehouse::OpenLocal({folder / "warehouse"}));
  catalog::Options options;
  options.retention = absl::Seconds(1);
  const auto catalog = Must(catalog::Catalog::Open(options, store, *warehouse, clock));
  EXPECT_TRUE(store.upkeep.was_tried_again.WaitForNotificationWithTimeout(kPatience));
  EXPECT_TRUE(store.sweeper.was_tried_again.WaitForNotificationWithTimeout(kPatience));
}

}  // namespace
}  // namespace firn
