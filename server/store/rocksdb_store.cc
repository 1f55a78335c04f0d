#include "server/store/rocksdb_store.h"

#include <atomic>

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/table.h>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "server/base/disk.h"
#include "server/base/log.h"
#include "util/status.h"

namespace firn::store {
namespace {

constexpr size_t kBlockCacheBytes = size_t{64} << 20;
constexpr size_t kMemtableBytes = size_t{32} << 20;

rocksdb::Options MakeOptions(rocksdb::Env* env) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes);
  // Every commit looks for an id and a path that are almost never there.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));

  rocksdb::Options options;
  if (env != nullptr) options.env = env;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = kMemtableBytes;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  // Each compaction of level 0 rewrites all of the next level, so that is kept small.
  options.max_bytes_for_level_base = size_t{64} << 20;
  options.target_file_size_base = size_t{16} << 20;
  options.level0_file_num_compaction_trigger = 6;
  // A torn last write was never acknowledged. Damage before it must not be passed over.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.max_open_files = 512;
  options.keep_log_file_num = 3;
  options.max_log_file_size = size_t{8} << 20;
  return options;
}

absl::Status FromRocksDb(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("RocksDB: ", status.ToString()));
}

// By default each thread counts every comparison of keys.
void StopCounting() { rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable); }

absl::string_view View(const rocksdb::Slice& slice) { return {slice.data(), slice.size()}; }

class RocksDbStore final : public Store {
 public:
  explicit RocksDbStore(rocksdb::DB* db) : db_(db) {}

  absl::StatusOr<MaybeValue> Get(const std::string& key) const override {
    return GetAt(nullptr, key);
  }

  absl::Status Scan(const Range& range, Order order, Visitor visit) const override {
    return ScanAt(nullptr, range, order, visit);
  }

  absl::StatusOr<std::unique_ptr<Reader>> Snapshot() const override {
    return std::make_unique<Frozen>(*this);
  }

  absl::Status Write(const Batch& batch) override {
    StopCounting();
    const absl::MutexLock lock(&write_mutex_);
    RETURN_IF_ERROR(Health());
    for (const auto& [key, expected] : batch.preconditions) {
      ASSIGN_OR_RETURN(const MaybeValue actual, Get(key));
      if (actual != expected) return absl::AbortedError("another write came first");
    }
    rocksdb::WriteBatch updates;
    for (const auto& [key, value] : batch.writes) {
      RETURN_IF_ERROR(FromRocksDb(value ? updates.Put(key, *value) : updates.Delete(key)));
    }
    for (const Range& range : batch.cleared) {
      RETURN_IF_ERROR(FromRocksDb(updates.DeleteRange(range.begin, range.end)));
    }
    if (updates.Count() == 0) return absl::OkStatus();
    rocksdb::WriteOptions options;
    options.sync = true;
    if (const absl::Status written = FromRocksDb(db_->Write(options, &updates)); !written.ok()) {
      failure_ = Within(written, "the store has stopped after a failed write");
      failed_.store(true, std::memory_order_release);
      log::Error(failure_.message());
    }
    return Health();
  }

  absl::Status Health() const override {
    return failed_.load(std::memory_order_acquire) ? failure_ : absl::OkStatus();
  }

 private:
  class Frozen final : public Reader {
   public:
    explicit Frozen(const RocksDbStore& store)
        : store_(store), snapshot_(store.db_->GetSnapshot()) {}
    Frozen(const Frozen&) = delete;
    Frozen& operator=(const Frozen&) = delete;
    ~Frozen() override { store_.db_->ReleaseSnapshot(snapshot_); }

    absl::StatusOr<MaybeValue> Get(const std::string& key) const override {
      return store_.GetAt(snapshot_, key);
    }

    absl::Status Scan(const Range& range, Order order, Visitor visit) const override {
      return store_.ScanAt(snapshot_, range, order, visit);
    }

   private:
    const RocksDbStore& store_;
    const rocksdb::Snapshot* snapshot_;
  };

  absl::StatusOr<MaybeValue> GetAt(const rocksdb::Snapshot* snapshot,
                                   const std::string& key) const {
    RETURN_IF_ERROR(Health());
    rocksdb::ReadOptions options;
    options.snapshot = snapshot;
    std::string value;
    const rocksdb::Status status = db_->Get(options, key, &value);
    if (status.IsNotFound()) return MaybeValue();
    RETURN_IF_ERROR(FromRocksDb(status));
    return MaybeValue(std::move(value));
  }

  absl::Status ScanAt(const rocksdb::Snapshot* snapshot, const Range& range, Order order,
                      Visitor visit) const {
    RETURN_IF_ERROR(Health());
    if (range.begin >= range.end) return absl::OkStatus();
    StopCounting();
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(range.end);
    rocksdb::ReadOptions options;
    options.snapshot = snapshot;
    options.iterate_lower_bound = &begin;
    options.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator(options));
    const bool ascending = order == Order::kAscending;
    ascending ? row->Seek(begin) : row->SeekToLast();
    while (row->Valid() && visit(View(row->key()), View(row->value()))) {
      ascending ? row->Next() : row->Prev();
    }
    return FromRocksDb(row->status());
  }

  std::unique_ptr<rocksdb::DB> db_;
  absl::Mutex write_mutex_;
  std::atomic<bool> failed_ = false;
  absl::Status failure_;  // Set once, before `failed_`.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenRocksDb(const std::filesystem::path& folder,
                                                   rocksdb::Env* env) {
  RETURN_IF_ERROR(disk::CreateFolders(folder));
  rocksdb::DB* db = nullptr;
  const rocksdb::Status status = rocksdb::DB::Open(MakeOptions(env), folder, &db);
  if (status.IsIOError() && absl::StrContains(status.ToString(), "While lock file")) {
    return absl::FailedPreconditionError("it is locked: another firn-server is using it");
  }
  RETURN_IF_ERROR(FromRocksDb(status));
  return std::make_unique<RocksDbStore>(db);
}

}  // namespace firn::store
