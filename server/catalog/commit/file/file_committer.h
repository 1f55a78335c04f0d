#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/catalog/commit/concurrent_commits.h"
#include "server/catalog/commit/file/file_commit.h"
#include "server/catalog/commit/reconcile/file_queues.h"
#include "server/catalog/context/reservations.h"
#include "server/catalog/indexer/indexer.h"
#include "server/catalog/publisher/pacer.h"

namespace firn::catalog {

// Takes file commits from both ports to the store, and leaves the Iceberg metadata to the
// publisher. It touches the warehouse only to reconcile a commit, and through a commit's
// `precondition`. Thread-safe.
class FileCommitter {
 public:
  FileCommitter(Context& context, Indexer& indexer, Pacer& pacer, Reservations& reservations)
      : context_(context), indexer_(indexer), pacer_(pacer), reservations_(reservations) {}

  // Applies all of `commits`, which are to different tables, or none. Waits until that is durable.
  //   OK:         they have landed, now or when they were first sent.
  //   IsRefusal:  they have not. The status has a v1::Conflict if a conflict rule refused one.
  //   RESOURCE_EXHAUSTED, DEADLINE_EXCEEDED:  they have not, and may be sent again.
  //   Other:      they may have landed.
  absl::StatusOr<std::vector<v1::CommitResponse>> Commit(std::vector<FileCommit> commits);

  using QuickAnswer = std::optional<absl::StatusOr<v1::CommitResponse>>;

  // Makes one attempt at a small commit, without blocking the calling thread. `done` runs on any
  // thread and must not block. It gets nullopt if the attempt would have had to wait, or was in
  // conflict; then nothing has been written, and the caller must call Commit.
  void TryQuickCommit(FileCommit commit, std::function<void(QuickAnswer)> done);

 private:
  struct Pending;
  using Group = std::span<Pending>;

  void StartAttempt(Group group, bool may_block, Pipeline::Done done);
  absl::Status AwaitPacer(Group group);
  absl::Status AwaitPlaces(Group group, const Stopwatch& since_start);
  absl::Status CheckAll(Group group, bool may_block);
  absl::Status CheckWithoutBlocking(Pending& pending);
  absl::Status FindEarlierSend(Pending& pending);
  absl::Status Check(Pending& pending, bool may_block);
  absl::Status ApplyInStep(Transaction& transaction, Pending& pending);
  absl::Status AppendUndo(TableEdit& table, const Pending& pending, const conflict::Change& undo);
  void FollowUp(const Pending& pending);

  absl::Status CheckBacklog(const TableState& table) const;
  std::vector<std::string> KeysReadInStep(Group group) const;
  void CacheState(const TableState& table);

  Context& context_;
  Indexer& indexer_;
  Pacer& pacer_;
  Reservations& reservations_;
  ConcurrentCommits concurrent_commits_;
  FileQueues file_queues_;
  // A recent state of each busy table, by its name's key, so that a quick append need not open it.
  LruCache<TableState> cached_states_{size_t{16} << 20};
};

}  // namespace firn::catalog
