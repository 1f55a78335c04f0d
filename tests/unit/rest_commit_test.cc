// What a REST commit reads, and who waits for whom, on a clock that moves only when the test says.
#include <future>
#include <thread>

#include "gmock/gmock.h"
#include "server/catalog/catalog.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "server/warehouse/local_warehouse.h"
#include "tests/support/engine.h"
#include "tests/support/requests.h"
#include "tests/support/set_clock.h"
#include "tests/support/temp_folder.h"
#include "tests/support/testing.h"
#include "tests/support/watched_store.h"

namespace firn::catalog {
namespace {

using testing::ElementsAre;

constexpr int64_t kLoser = 7;

class RestCommitTest : public testing::Test {
 protected:
  RestCommitTest() {
    Must(catalog_->namespaces().Create(NewNamespace()));
    uuid_ = Must(catalog_->new_tables().Create(NewTable())).table().version().table_uuid();
    Commit("first");
  }

  int64_t Commit(const std::string& path) {
    return Must(catalog_->file_commits().Commit(Append(path))).version().version();
  }

  void SetProperty(const std::string& key, const std::string& value) {
    auto request = ForTable<v1::UpdateTableRequest>();
    request.set_commit_id(key);
    v1::TableUpdate::Property& property = *request.add_updates()->mutable_set_property();
    property.set_key(key);
    property.set_value(value);
    Must(catalog_->pointer_commits().Update(request));
  }

  MetadataFile Load() { return Must(catalog_->tables().Load(NewTable().table())); }

  // An engine's write to the branch as it is now: an append to `main`, or else an overwrite, which
  // is never rebased.
  iceberg::TableCommit Plan(int64_t snapshot_id, const std::string& branch = iceberg::kMainBranch) {
    const MetadataFile file = Load();
    const auto ref = file.metadata->refs.find(branch);
    const iceberg::Snapshot* parent = ref != file.metadata->refs.end()
                                          ? file.metadata->FindSnapshot(ref->second.snapshot_id)
                                          : nullptr;
    return Engine(*warehouse_, *file.metadata)
        .Write(parent, {.snapshot_id = snapshot_id,
                        .operation = branch == iceberg::kMainBranch ? "append" : "overwrite",
                        .added = {{.path = Full(NewUuid()), .record_count = 1}},
                        .branch = branch});
  }

  absl::Status Send(const iceberg::TableCommit& commit) {
    return catalog_->rest_commits().Commit({{NewTable().table(), commit}}, {}).status();
  }

  void Lose(int64_t snapshot_id, const std::string& branch = iceberg::kMainBranch) {
    const iceberg::TableCommit commit = Plan(snapshot_id, branch);
    Commit(NewUuid());
    EXPECT_TRUE(absl::IsAborted(Send(commit)));
  }

  void WinATurn(const std::string& branch = iceberg::kMainBranch) {
    Lose(kLoser, branch);
    Lose(kLoser, branch);
  }

  // Starts `work`, and returns once that many threads wait for a reservation. The clock stands
  // still, so they go on waiting until the test releases them.
  template <typename Work>
  auto StartBlocked(int waiting, Work work) {
    auto result = std::async(std::launch::async, work);
    while (catalog_->reservations().waiting() < waiting) {
      if (result.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) {
        ADD_FAILURE() << "it has not had to wait";
        break;
      }
    }
    return result;
  }

  // The ids of the last commits, oldest first.
  std::vector<std::string> LastCommits(int count) {
    auto request = ForTable<v1::ListHistoryRequest>();
    request.set_page_size(count);
    std::vector<std::string> ids;
    const v1::ListHistoryResponse history = Must(catalog_->history().List(request));
    for (const v1::CommitInfo& commit : history.commits()) {
      ids.insert(ids.begin(), commit.commit_id());
    }
    return ids;
  }

  // How often sending the commit reads the table's head on this thread, before its first write.
  int OpensBeforeItsStep(const iceberg::TableCommit& commit) {
    const std::thread::id test_thread = std::this_thread::get_id();
    const int64_t version = Must(TableState::Open(store_, uuid_)).version();
    int opens = 0;
    store_.Watch([&, head = keys::Table(uuid_).Head()](absl::string_view key) {
      if (key != head || std::this_thread::get_id() != test_thread) return;
      if (Must(TableState::Open(*store_.real, uuid_)).version() == version) ++opens;
    });
    Must(Send(commit));
    store_.Watch(nullptr);
    return opens;
  }

  TempFolder folder_;
  SetClock clock_;
  WatchedStore store_{Must(store::OpenRocksDb(folder_ / "store"))};
  std::unique_ptr<warehouse::Warehouse> warehouse_ =
      Must(warehouse::OpenLocal({folder_ / "warehouse"}));
  std::unique_ptr<Catalog> catalog_ = Must(Catalog::Open({}, store_, *warehouse_, clock_));
  std::string uuid_;
};

TEST_F(RestCommitTest, OpensItsTableOnceBeforeItsStep) {
  EXPECT_EQ(OpensBeforeItsStep(Plan(1)), 1);
}

TEST_F(RestCommitTest, ARebasedOneDoesToo) {
  SetProperty("firn.commit.blind-appends", "true");
  const iceberg::TableCommit stale = Plan(1);
  Commit("winner");
  EXPECT_EQ(OpensBeforeItsStep(stale), 1);
  EXPECT_THAT(LastCommits(2), ElementsAre("winner", "1"));
}

TEST_F(RestCommitTest, TheThirdAttemptGoesBeforeTheWritersOfBothPorts) {
  WinATurn();
  const iceberg::TableCommit other = Plan(8);
  auto file_commit = StartBlocked(1, [&] { return Commit("late"); });
  auto snapshot = StartBlocked(2, [&] { return Send(other); });

  SetProperty("key", "value");  // A turn does not block a commit that adds no snapshot.
  Must(Send(Plan(kLoser)));
  file_commit.get();
  EXPECT_TRUE(absl::IsAborted(snapshot.get()));
  EXPECT_THAT(LastCommits(3), ElementsAre("key", "7", "late"));
}

TEST_F(RestCommitTest, AWriterThatNeverReturnsLosesItsTurn) {
  WinATurn();
  const iceberg::TableCommit retry = Plan(kLoser);
  auto file_commit = StartBlocked(1, [&] { return Commit("late"); });
  clock_.Move(Turns::kTurn);
  file_commit.get();
  EXPECT_TRUE(absl::IsAborted(Send(retry)));
}

TEST_F(RestCommitTest, ABranchThatKeepsLosingItsSequenceNumberGetsATurn) {
  Must(Send(Plan(6, "audit")));
  WinATurn("audit");
  auto file_commit = StartBlocked(1, [&] { return Commit("late"); });
  Must(Send(Plan(kLoser, "audit")));
  file_commit.get();
  EXPECT_THAT(LastCommits(2), ElementsAre("7", "late"));
}

TEST_F(RestCommitTest, ALoadCanHoldTheTableStill) {
  catalog_->rest_commits().HoldStill(NewTable().table(), absl::Seconds(2));
  const std::string pointer = Load().location;
  auto file_commit = StartBlocked(1, [&] { return Commit("late"); });
  clock_.Move(absl::Seconds(1));
  EXPECT_EQ(Load().location, pointer);
  clock_.Move(absl::Seconds(1));
  file_commit.get();
  EXPECT_NE(Load().location, pointer);
}

TEST_F(RestCommitTest, ARequestWaitsHalfAMinuteForATurnAtMost) {
  WinATurn();
  auto load = StartBlocked(
      1, [&] { catalog_->rest_commits().HoldStill(NewTable().table(), absl::Seconds(1)); });
  // Time passes, but not the time of day, so the other's turn goes on.
  clock_.Elapse(absl::Seconds(31));
  load.get();
  EXPECT_EQ(Must(TableState::Open(store_, uuid_)).head().turn().snapshot_id(), kLoser);
}

TEST_F(RestCommitTest, OnePropertySwitchesTurnsOff) {
  SetProperty("firn.commit.rebase", "false");
  WinATurn();
  EXPECT_FALSE(catalog_->reservations().Blocks(Must(TableState::Open(store_, uuid_)).head(),
                                               {Waiter::Kind::kFileCommit}));
}

TEST_F(RestCommitTest, WritersThatNeverReturnTakeAThirdOfATablesTimeAtMost) {
  StoreContext context({}, store_, clock_);
  Reservations reservations(context);
  Turns turns(context, reservations);
  constexpr int kSeconds = 300;
  int held = 0;
  for (int second = 1; second <= kSeconds; ++second, clock_.Move(absl::Seconds(1))) {
    turns.Give(uuid_, second);
    const records::Turn turn = Must(TableState::Open(store_, uuid_)).head().turn();
    EXPECT_LE(turn.end_micros() - turn.start_micros(), 3'000'000);
    if (turn.snapshot_id() == second) {
      held += static_cast<int>((turn.end_micros() - turn.start_micros()) / 1000);
    }
  }
  EXPECT_NEAR(held / 1000.0, kSeconds / 3.0, 6);
}

TEST_F(RestCommitTest, ADeadReplicasReservationBlocksFileCommitsOnlyUntilItEnds) {
  Must(StoreContext({}, store_, clock_).Edit(uuid_, [&](TableEdit& table) {
    table.mutable_head().set_file_commits_blocked_until_micros(
        absl::ToUnixMicros(clock_.Now() + absl::Seconds(5)));
    return absl::OkStatus();
  }));
  auto file_commit = StartBlocked(1, [&] { return Commit("late"); });
  clock_.Move(absl::Seconds(6));
  EXPECT_EQ(file_commit.get(), 3);
}

}  // namespace

}  // namespace firn::catalog
