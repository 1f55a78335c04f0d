#include "server/catalog/commit/file/file_committer.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "common/wire/details.h"
#include "server/base/metrics.h"
#include "server/base/threads/await.h"
#include "server/catalog/commit/file/change_reader.h"
#include "server/catalog/commit/file/conflict_check.h"
#include "server/catalog/commit/file/log_append.h"
#include "server/catalog/context/compaction_claims.h"
#include "server/catalog/expiry/expiry.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/ownership/added_file_check.h"
#include "server/catalog/request/paths.h"
#include "server/catalog/request/properties.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

constexpr absl::Duration kBacklogRetryDelay = absl::Milliseconds(500);

// After this many restarts, a file commit reserves its tables to block pointer commits.
constexpr int kRestartsBeforeReserving = 3;

// A commit that others keep overtaking on the same files joins their queue after this many times,
// and is refused as overload after this long.
constexpr int kOvertakesBeforeQueueing = 2;
constexpr absl::Duration kLongestOvertaking = absl::Seconds(20);

// The writer that history shows for a commit that undoes rewrites.
constexpr char kUndoer[] = "firn-undo";

constexpr size_t kBytesPerCachedState = 1500;

// Stands in for a store across a network, which a thread that must not block cannot read.
class UnreachableStore final : public store::Reader {
 public:
  absl::StatusOr<store::MaybeValue> Get(const std::string&) const override { return WouldBlock(); }
  absl::Status Scan(const store::Range&, store::Order, store::Visitor) const override {
    return WouldBlock();
  }
};

// Refuses a relative path, which each engine resolves in its own way; and one file under two
// spellings of its path, which engines would read twice.
absl::Status CheckPaths(const std::vector<iceberg::DataFile>& added) {
  absl::flat_hash_set<iceberg::FileId> seen;
  for (size_t i = 0; i < added.size(); ++i) {
    const iceberg::DataFile& file = added[i];
    if (!IsAbsolutePath(file.path)) {
      return Invalid("change.add_files[", i, "].path: ", Quoted(file.path),
                     " is relative; give a URI or an absolute path");
    }
    if (added.size() > 1 &&
        !seen.insert({NormalPath(file.path), file.content_offset.value_or(0)}).second) {
      return Invalid("change.add_files: the path ", Quoted(file.path), " is given twice");
    }
  }
  return absl::OkStatus();
}

// Rule 3 of docs/conflicts.md: if the commit's stream had already committed this batch or a later
// one by the commit's base, returns the version that did so.
absl::StatusOr<std::optional<int64_t>> FindBatch(Definitions& definitions, const FileCommit& commit,
                                                 const TableState& table) {
  const v1::CommitInfo& info = commit.entry.info();
  if (!info.has_stream()) return std::nullopt;
  int64_t base = commit.base.version();
  if (base < table.head().oldest_version()) {
    ASSIGN_OR_RETURN(const Definition newest, definitions.Newest(table));
    if (base == 0 || ReadsNothing(commit.change, newest->schema())) base = table.version();
  }
  ASSIGN_OR_RETURN(const auto mark,
                   table.LastBatchAt(info.stream().app_id(), std::max<int64_t>(base, 0)));
  if (!mark || info.stream().batch() > mark->batch) return std::nullopt;
  return mark->version;
}

}  // namespace

// A commit in progress, with the results of its latest attempt.
struct FileCommitter::Pending {
  // Adds to an error the index of this commit in its transaction.
  absl::Status About(const absl::Status& status) const {
    return commit.index ? Within(status, "commits[", *commit.index, "]") : status;
  }

  FileCommit commit;
  v1::CommitResponse response;
  // The state that the attempt checked the commit against.
  std::shared_ptr<const TableState> table;
  Definition definition;
  std::optional<Reconciler> reconciler;
  std::unique_ptr<const ConflictCheck> conflict_check;
  // How often the step has found that another commit had changed the same files, or was about to.
  int overtakes = 0;
  FileQueues::Ticket ticket;
  ForeignFolders foreign_folders;
  PublishCost cost;
  PublishCost undo_cost;
  // Set once the pacer has held the commit up. `is_held` says whether it did in the latest attempt.
  std::optional<Pacer::Wait> wait;
  bool is_held = false;
  absl::Duration publish_delay;  // How soon the table must be published after the commit's step.
};

// Makes attempts until one is not Stale. Between two attempts:
// 1. If the pacer or a reservation holds up file commits to one of the tables, it waits.
// 2. If file commits keep overtaking it on the same files, it queues for those files.
// 3. If pointer commits keep overtaking it, it reserves the tables to block them.
absl::StatusOr<std::vector<v1::CommitResponse>> FileCommitter::Commit(
    std::vector<FileCommit> commits) {
  std::vector<Pending> group;
  group.reserve(commits.size());
  for (FileCommit& commit : commits) group.push_back({std::move(commit)});
  const auto wait_if_blocked = [&](const std::string& uuid) {
    return reservations_.WaitOnceIf(uuid, [&](const records::Head& head) {
      return reservations_.Blocks(head, {Waiter::Kind::kFileCommit});
    });
  };

  const Stopwatch since_start;
  std::optional<Reservations::Hold> hold;
  for (int restarts = 0;;) {
    absl::Status status = Await(
        [&](Pipeline::Done done) { StartAttempt(group, /*may_block=*/true, std::move(done)); });
    if (status.ok()) break;
    if (!IsStale(status)) return status;
    RETURN_IF_ERROR(CheckNotCancelled());
    if (IsOvertaken(status)) {
      hold.reset();
      RETURN_IF_ERROR(AwaitPlaces(group, since_start));
      continue;
    }
    if (std::ranges::any_of(group, &Pending::is_held)) {
      hold.reset();
      RETURN_IF_ERROR(AwaitPacer(group));
      continue;
    }
    std::set<std::string> uuids;
    for (const Pending& pending : group) uuids.insert(pending.table->uuid());
    const bool was_blocked = std::ranges::any_of(uuids, wait_if_blocked);
    // Release the hold only if the commit was blocked or its tables changed. Releasing it after
    // every attempt would let a pointer commit in during each wait for the indexer.
    if (hold && (was_blocked || hold->uuids() != uuids)) hold.reset();
    if (was_blocked || ++restarts < kRestartsBeforeReserving) continue;
    if (!hold) hold.emplace(reservations_, std::move(uuids));
    RETURN_IF_ERROR(hold->Reserve(/*blocks_file_commits=*/false));
  }

  std::vector<v1::CommitResponse> responses;
  responses.reserve(group.size());
  for (Pending& pending : group) {
    // A quick append cannot read a shared store, so this is its only source of cached states.
    if (context_.store.is_shared()) CacheState(*pending.table);
    responses.push_back(std::move(pending.response));
  }
  return responses;
}

absl::Status FileCommitter::AwaitPacer(Group group) {
  for (Pending& pending : group) {
    if (!std::exchange(pending.is_held, false)) continue;
    RETURN_IF_ERROR(pending.About(pacer_.Await(pending.table->uuid(), pending.cost, pending.wait)));
  }
  return absl::OkStatus();
}

absl::Status FileCommitter::AwaitPlaces(Group group, const Stopwatch& since_start) {
  for (Pending& pending : group) {
    if (pending.overtakes < kOvertakesBeforeQueueing) continue;
    if (since_start.elapsed() > kLongestOvertaking) {
      absl::Status status = absl::ResourceExhaustedError(
          "other commits keep changing the same files first; nothing was done, so try again");
      wire::SetRetryDelay(status, kBacklogRetryDelay);
      return pending.About(status);
    }
    const ConflictCheck& check = *pending.conflict_check;
    file_queues_.Enter(pending.table->uuid(), check.change(), pending.ticket);
    if (const Reconciled* reconciled = check.reconciled();
        reconciled != nullptr && reconciled->undo_change) {
      file_queues_.Enter(pending.table->uuid(), *reconciled->undo_change, pending.ticket);
    }
  }
  for (const Pending& pending : group) {
    if (pending.ticket != nullptr) RETURN_IF_ERROR(file_queues_.Await(pending.ticket));
  }
  return absl::OkStatus();
}

void FileCommitter::TryQuickCommit(FileCommit commit, std::function<void(QuickAnswer)> done) {
  const auto pending = std::make_shared<Pending>(Pending{std::move(commit)});
  StartAttempt({pending.get(), 1}, /*may_block=*/false,
               [this, pending, done = std::move(done)](const absl::Status& status) {
                 if (status.ok()) {
                   done(std::move(pending->response));
                   return;
                 }
                 if (!IsWouldBlock(status)) {
                   cached_states_.Erase(keys::TableName(pending->commit.table));
                 }
                 // A conflict is not final here: Commit must record it, which waits for a sync.
                 const bool is_final =
                     !IsStale(status) && !IsWouldBlock(status) && !wire::GetConflict(status);
                 done(is_final ? QuickAnswer(status) : std::nullopt);
               });
}

// The one way that a file commit reaches the store:
// 1. Check it on this thread, against a snapshot of the store.
// 2. Submit its step, which checks what has come since and writes it.
// 3. Once that is durable, schedule its publishing, and call `done`.
// `group` must last until then. Stale means that nothing was written and another attempt is needed.
void FileCommitter::StartAttempt(Group group, bool may_block, Pipeline::Done done) {
  absl::Status checked =
      may_block ? CheckAll(group, may_block) : CheckWithoutBlocking(group.front());
  if (!checked.ok() || group.front().response.replayed()) {
    done(std::move(checked));
    return;
  }
  const auto step = [this, group](Transaction& transaction) -> absl::Status {
    for (Pending& pending : group) {
      RETURN_IF_ERROR(pending.About(ApplyInStep(transaction, pending)));
    }
    return absl::OkStatus();
  };
  auto finish = [this, group, done = std::move(done)](absl::Status stored) {
    for (const Pending& pending : group) {
      const Reconciled* reconciled = pending.conflict_check->reconciled();
      if (reconciled != nullptr && MayHaveLanded(stored)) reconciled->io->Keep();
      if (stored.ok()) FollowUp(pending);
    }
    done(std::move(stored));
  };
  context_.pipeline.Submit(step, std::move(finish), KeysReadInStep(group));
}

// Opens the tables and checks the commits. On OK either all have landed before, or all have passed.
absl::Status FileCommitter::CheckAll(Group group, bool may_block) {
  // One snapshot for all tables, so that an earlier send has landed on all of them or on none.
  StoreSnapshot snapshot;
  for (Pending& pending : group) {
    pending.table = std::exchange(pending.commit.opened, nullptr);
    if (pending.table == nullptr) {
      RETURN_IF_ERROR(CheckName(pending.commit.table, "table"));
      if (snapshot == nullptr) {
        ASSIGN_OR_RETURN(snapshot, context_.store.Snapshot());
      }
      absl::StatusOr<TableState> table = TableState::Open(snapshot, pending.commit.table);
      RETURN_IF_ERROR(pending.About(table.status()));
      pending.table = std::make_shared<const TableState>(*std::move(table));
    }
    RETURN_IF_ERROR(pending.About(FindEarlierSend(pending)));
  }
  const auto has_landed = [](const Pending& pending) { return pending.response.replayed(); };
  if (std::ranges::all_of(group, has_landed)) return absl::OkStatus();
  if (const auto odd = std::ranges::find_if(group, has_landed); odd != group.end()) {
    return odd->About(Invalid("it landed at version ", odd->response.version().version(),
                              ", without some of the others"));
  }
  for (Pending& pending : group) RETURN_IF_ERROR(pending.About(Check(pending, may_block)));
  return absl::OkStatus();
}

// A plain append is checked against a cached state if possible. That state may be of any age,
// because the step looks up the commit id and checks again whatever has changed since. Only a pass
// is trusted: a failure is checked again on the newest state. Other commits always need the newest
// state, as does a stream's batch, to tell whether it has been committed before.
absl::Status FileCommitter::CheckWithoutBlocking(Pending& pending) {
  const FileCommit& commit = pending.commit;
  const bool is_plain_append =
      commit.change.operation == v1::OPERATION_APPEND && commit.change.read_predicate == nullptr &&
      commit.change.read_files.empty() && !commit.entry.info().has_stream();
  if (is_plain_append) pending.table = cached_states_.Find(keys::TableName(commit.table));
  if (pending.table != nullptr && CheckSameTable(*pending.table, commit.base).ok() &&
      Check(pending, /*may_block=*/false).ok()) {
    return absl::OkStatus();
  }
  if (context_.store.is_shared()) return WouldBlock();
  RETURN_IF_ERROR(CheckAll({&pending, 1}, /*may_block=*/false));
  if (is_plain_append) CacheState(*pending.table);
  return absl::OkStatus();
}

// Rules 1 to 3 of docs/conflicts.md. If the commit has landed before, fills in its first answer.
// Rule 3 needs the base version, so this also looks that up.
absl::Status FileCommitter::FindEarlierSend(Pending& pending) {
  FileCommit& commit = pending.commit;
  const TableState& table = *pending.table;
  ASSIGN_OR_RETURN(std::optional<int64_t> landed,
                   FindLanded(table, commit.entry.info().commit_id(), commit.digest));
  if (!landed) {
    RETURN_IF_ERROR(CheckSameTable(table, commit.base));
    if (commit.base_snapshot != nullptr) {
      ASSIGN_OR_RETURN(const int64_t base, FindBaseVersion(table, *commit.base_snapshot));
      commit.base.set_version(base);
      commit.entry.mutable_info()->set_base_version(base);
    }
    ASSIGN_OR_RETURN(landed, FindBatch(context_.definitions, commit, table));
  }
  pending.response.set_replayed(landed.has_value());
  if (landed) *pending.response.mutable_version() = table.At(*landed);
  return absl::OkStatus();
}

// All checks of one commit that can be made before its step.
absl::Status FileCommitter::Check(Pending& pending, bool may_block) {
  const FileCommit& commit = pending.commit;
  const TableState& table = *pending.table;
  ASSIGN_OR_RETURN(pending.definition, context_.definitions.Newest(table));
  RETURN_IF_ERROR(CheckTakesFileCommits(*pending.definition));
  // The conflict rules need the files of the last pointer commit to be in the index.
  if (table.head().indexed_version() < table.version()) {
    if (!may_block) return WouldBlock();
    RETURN_IF_ERROR(indexer_.Index(table, table.version()).status());
    return Stale();
  }
  if (reservations_.Blocks(table.head(), {Waiter::Kind::kFileCommit})) return Stale();
  if (commit.precondition) RETURN_IF_ERROR(commit.precondition(table));

  if (!pending.reconciler) pending.reconciler.emplace(context_, concurrent_commits_);
  ASSIGN_OR_RETURN(
      ConflictCheck conflict_check,
      ConflictCheck::Begin({context_, concurrent_commits_, may_block, &*pending.reconciler}, table,
                           commit.base, commit.change, commit.stream_ids));
  pending.conflict_check = std::make_unique<const ConflictCheck>(std::move(conflict_check));

  // The caller must be allowed to read any table whose files the commit adds.
  const std::vector<iceberg::DataFile>& added = pending.conflict_check->change().added;
  RETURN_IF_ERROR(CheckPaths(added));
  const Claimant claimant{*commit.caller, table.uuid(), table.head().name(), "",
                          context_.options.waived_guard};
  AddedFileCheck file_check(context_.warehouse, table.reader(), claimant, table.head());
  for (const iceberg::DataFile& file : added) RETURN_IF_ERROR(file_check.Add(file.path));
  pending.foreign_folders = file_check.TakeForeignFolders();
  pending.cost = pacer_.Estimate(table.head(), *pending.definition, commit.entry,
                                 pending.conflict_check->change());
  if (const Reconciled* reconciled = pending.conflict_check->reconciled();
      reconciled != nullptr && reconciled->undo_change) {
    pending.undo_cost =
        pacer_.Estimate(table.head(), *pending.definition, {}, *reconciled->undo_change);
  }
  return absl::OkStatus();
}

// Runs on the pipeline's thread. Checks what has changed since Check, and writes the commit.
absl::Status FileCommitter::ApplyInStep(Transaction& transaction, Pending& pending) {
  const FileCommit& commit = pending.commit;
  absl::StatusOr<TableEdit> opened = TableEdit::Open(transaction, pending.table->uuid());
  // If the table was dropped or renamed, another may have the name by now.
  if (absl::IsNotFound(opened.status())) return Stale();
  RETURN_IF_ERROR(opened.status());
  TableEdit& table = *opened;
  if (!wire::IsSame(table.head().name(), commit.table)) return Stale();
  // If another send has just landed, the next attempt finds its answer.
  ASSIGN_OR_RETURN(const auto landed, table.FindCommitId(commit.entry.info().commit_id()));
  if (landed || reservations_.Blocks(table.head(), {Waiter::Kind::kFileCommit})) return Stale();

  const conflict::Change& change = pending.conflict_check->change();
  if (file_queues_.IsBehind(table.uuid(), change, pending.ticket)) {
    pending.overtakes = kOvertakesBeforeQueueing;
    return Overtaken();
  }
  if (absl::Status finished = pending.conflict_check->Finish(table); !finished.ok()) {
    if (IsOvertaken(finished)) ++pending.overtakes;
    return finished;
  }
  RETURN_IF_ERROR(CheckBacklog(table));
  pending.is_held =
      pacer_.MustWait(table.head(), pending.cost,
                      pending.wait ? pending.wait->since.elapsed() : absl::ZeroDuration());
  if (pending.is_held) return Stale();
  // Check skips the table's own folders unless `shares_folders` is set, so start again if that has
  // changed.
  if (table.head().shares_folders() != pending.table->head().shares_folders()) return Stale();
  RETURN_IF_ERROR(CheckSourceTablesNotPurged(transaction, pending.foreign_folders));

  RETURN_IF_ERROR(RecordForeignFolders(transaction, table.uuid(), pending.foreign_folders));
  records::LogEntry entry = commit.entry;
  const Reconciled* reconciled = pending.conflict_check->reconciled();
  if (reconciled != nullptr) {
    if (reconciled->undo_change) {
      RETURN_IF_ERROR(AppendUndo(table, pending, *reconciled->undo_change));
    }
    entry.mutable_info()->set_reconciled_vectors(reconciled->io->vectors_written());
    for (const std::string& path : reconciled->superseded) {
      QueueUnlistedFile(context_, *pending.definition, path, table.version() + 1, table);
    }
  }
  pacer_.Charge(pending.cost, entry, table.mutable_head());
  RETURN_IF_ERROR(
      AppendFileCommit(table, std::move(entry), change, commit.digest, context_.clock.Now()));
  table.Save();
  *pending.response.mutable_version() = table.At(table.version());
  pending.publish_delay = pacer_.PublishDelay(table.head(), *pending.definition);
  if (!commit.caller->has_stored_outcome()) return absl::OkStatus();
  return context_.idempotency_keys.Remember(transaction, *commit.caller,
                                            OutcomeWith("", table.uuid()));
}

// Runs in the step, just before the commit that the `undo` makes way for.
absl::Status FileCommitter::AppendUndo(TableEdit& table, const Pending& pending,
                                       const conflict::Change& undo) {
  std::set<std::string> partitions;
  for (const iceberg::DataFile& file : undo.added) partitions.insert(PartitionKey(file));
  for (const std::string& partition : partitions) {
    RETURN_IF_ERROR(NoteSetback(table, partition, context_.clock.Now()));
  }
  records::LogEntry entry;
  entry.mutable_info()->set_writer(kUndoer);
  entry.mutable_info()->set_principal(pending.commit.entry.info().principal());
  pacer_.Charge(pending.undo_cost, entry, table.mutable_head());
  return AppendFileCommit(table, std::move(entry), undo, "", context_.clock.Now());
}

// Runs once the commit is durable. Wakes the table's waiters, and schedules its publishing.
void FileCommitter::FollowUp(const Pending& pending) {
  const std::string& uuid = pending.table->uuid();
  if (const Reconciled* reconciled = pending.conflict_check->reconciled()) {
    metrics::CountReconciled(reconciled->undo_change ? "undo" : "vectors");
  }
  context_.Announce(uuid);
  context_.jobs.Schedule(Job::kPublish, uuid, pending.publish_delay);
}

absl::Status FileCommitter::CheckBacklog(const TableState& table) const {
  if (table.head().backlog() < context_.options.max_backlog) return absl::OkStatus();
  absl::Status status = absl::ResourceExhaustedError(
      absl::StrCat(CommitsSince(table.head(), table.head().published_version()), " commits of ",
                   wire::ToString(table.head().name()), " are waiting to be published"));
  wire::SetRetryDelay(status, kBacklogRetryDelay);
  return status;
}

// The keys that the step of these commits will read. On a shared store, the pipeline fetches them
// for all steps of a batch at once.
std::vector<std::string> FileCommitter::KeysReadInStep(Group group) const {
  std::vector<std::string> reads;
  if (!context_.store.is_shared()) return reads;
  for (const Pending& pending : group) {
    const keys::Table& keys = pending.table->keys();
    const conflict::Change& change = pending.conflict_check->change();
    reads.push_back(keys.Head());
    reads.push_back(keys.CommitId(pending.commit.entry.info().commit_id()));
    for (const auto* files : {&change.added, &change.removed}) {
      for (const iceberg::DataFile& file : *files) {
        reads.push_back(file_index::PathKey(keys, file.id()));
      }
    }
  }
  return reads;
}

void FileCommitter::CacheState(const TableState& table) {
  static const UnreachableStore kUnreachable;
  const store::Reader& store = context_.store;
  cached_states_.Insert(keys::TableName(table.head().name()),
                        table.Unpinned(context_.store.is_shared() ? kUnreachable : store),
                        kBytesPerCachedState);
}

}  // namespace firn::catalog
