// The contract of store.h.
#include <atomic>

#include <rocksdb/env.h>

#include "server/store/rocksdb_store.h"
#include "tests/support/testing.h"

namespace firn::store {
namespace {

using testing::ElementsAre;

std::vector<std::string> Keys(const Reader& reader, const Range& range,
                              Order order = Order::kAscending) {
  std::vector<std::string> keys;
  Must(reader.Scan(range, order, [&](absl::string_view key, absl::string_view) {
    keys.emplace_back(key);
    return keys.size() < 3;
  }));
  return keys;
}

class StoreTest : public testing::Test {
 protected:
  TempFolder folder_;
  std::unique_ptr<Store> store_ = Must(OpenRocksDb(folder_ / "store"));
};

TEST_F(StoreTest, ScansAreOrderedBoundedAndCanStop) {
  Must(store_->Write({.writes = {{"a", ""}, {"b", ""}, {"b\x01", ""}, {"b\xff", ""}, {"c", ""}}}));
  EXPECT_THAT(Keys(*store_, Range::Prefix("b")), ElementsAre("b", "b\x01", "b\xff"));
  EXPECT_THAT(Keys(*store_, Range::Prefix("b\xff")), ElementsAre("b\xff"));
  EXPECT_THAT(Keys(*store_, {"a", "c"}, Order::kDescending), ElementsAre("b\xff", "b\x01", "b"));
  EXPECT_THAT(Keys(*store_, {"c", "a"}), testing::IsEmpty());
}

TEST_F(StoreTest, AFailedPreconditionWritesNothing) {
  Must(store_->Write({.preconditions = {{"a", std::nullopt}}, .writes = {{"a", "1"}}}));
  for (const MaybeValue& wrong : {MaybeValue(), MaybeValue("2")}) {
    EXPECT_TRUE(
        absl::IsAborted(store_->Write({.preconditions = {{"a", wrong}}, .writes = {{"b", "1"}}})));
  }
  EXPECT_EQ(Must(store_->Get("b")), std::nullopt);
}

TEST_F(StoreTest, ASnapshotIgnoresLaterWritesAndTheyOutliveAReopen) {
  Must(store_->Write({.writes = {{"a", "1"}, {"b1", "1"}, {"c", "1"}}}));
  auto snapshot = Must(store_->Snapshot());
  Must(store_->Write(
      {.writes = {{"a", std::nullopt}, {"b2", "2"}, {"c", "2"}}, .cleared = {Range::Prefix("b")}}));
  EXPECT_THAT(Keys(*snapshot, {"a", "z"}), ElementsAre("a", "b1", "c"));
  EXPECT_EQ(Must(snapshot->Get("c")), "1");

  snapshot.reset();
  store_.reset();
  store_ = Must(OpenRocksDb(folder_ / "store"));
  EXPECT_THAT(Keys(*store_, {"a", "z"}), ElementsAre("c"));
}

class FailingDisk final : public rocksdb::EnvWrapper {
 public:
  FailingDisk() : EnvWrapper(Default()) {}

  rocksdb::Status NewWritableFile(const std::string& name,
                                  std::unique_ptr<rocksdb::WritableFile>* file,
                                  const rocksdb::EnvOptions& options) override {
    rocksdb::Status status = target()->NewWritableFile(name, file, options);
    if (status.ok()) *file = std::make_unique<File>(std::move(*file), failing);
    return status;
  }

  std::atomic<bool> failing = false;

 private:
  struct File final : rocksdb::WritableFileWrapper {
    File(std::unique_ptr<WritableFile> file, const std::atomic<bool>& failing)
        : WritableFileWrapper(file.get()), real(std::move(file)), failing(failing) {}
    rocksdb::Status Sync() override {
      return failing ? rocksdb::Status::IOError("bad disk") : real->Sync();
    }

    std::unique_ptr<WritableFile> real;
    const std::atomic<bool>& failing;
  };
};

TEST(RocksDbTest, AfterAFailedSyncItRefusesEverythingUntilReopened) {
  const TempFolder folder;
  FailingDisk disk;
  auto store = Must(OpenRocksDb(folder / "store", &disk));
  Must(store->Write({.writes = {{"a", "1"}}}));

  auto snapshot = Must(store->Snapshot());
  disk.failing = true;
  EXPECT_TRUE(absl::IsUnavailable(store->Write({.writes = {{"b", "1"}}})));
  disk.failing = false;

  EXPECT_TRUE(absl::IsUnavailable(store->Write({.writes = {{"c", "1"}}})));
  EXPECT_TRUE(absl::IsUnavailable(store->Get("b").status()));
  EXPECT_FALSE(store->Health().ok());
  EXPECT_FALSE(store->Recover().ok());  // A snapshot still reads the old database.
  snapshot.reset();
  Must(store->Recover());
  EXPECT_EQ(Must(store->Get("a")), "1");
  Must(store->Write({.writes = {{"d", "1"}}}));
  EXPECT_EQ(Must(store->Get("c")), std::nullopt);
}

}  // namespace
}  // namespace firn::store
