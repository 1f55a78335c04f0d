#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/util/uuid.h"
#include "server/base/clock.h"
#include "server/base/interrupts.h"
#include "server/base/threads/keyed.h"
#include "server/base/threads/signal.h"
#include "server/base/trusted_clock.h"
#include "server/catalog/context/idempotency_keys.h"
#include "server/catalog/context/jobs.h"
#include "server/catalog/context/settings.h"
#include "server/catalog/file_index/dead_ranges.h"
#include "server/catalog/request/field_checks.h"
#include "server/catalog/request/options.h"
#include "server/catalog/state/commit_times.h"
#include "server/catalog/state/definitions.h"
#include "server/catalog/state/pipeline.h"

namespace firn::catalog {

// The index row of a removed file is archived after this long, as few scans are of a version that
// has been superseded for longer.
inline constexpr absl::Duration kArchiveAge = absl::Minutes(1);

// A table's state that can tell, without reading the store, whether it is known to be out of date.
struct WatchedTable {
  // Only changes made by this process count. A step must still check the table's version.
  bool has_changed() const { return changes->count() != changes_seen; }

  TableState state;
  std::shared_ptr<Signal> changes;
  uint64_t changes_seen = 0;
};

// What the parts of a catalog share, apart from the warehouse. A part that is given only this can
// read and write rows of the store, and cannot touch a file. Thread-safe.
struct StoreContext {
  // `last_time` is the trusted time that an earlier run left in the store.
  StoreContext(const Options& options, store::Store& store, const Clock& clock,
               const std::optional<TrustedClock::Reading>& last_time = std::nullopt)
      : options(options),
        store(store),
        clock(clock),
        trusted_clock(clock, options.retention + absl::Minutes(10), last_time) {}

  // FindUuid, Open and OpenWatched take the `table` field of a request, and check it.
  absl::StatusOr<std::string> FindUuid(const v1::TableName& name) const {
    RETURN_IF_ERROR(CheckName(name, "table"));
    return FindTable(store, name);
  }

  absl::StatusOr<TableState> Open(const v1::TableName& name) const {
    RETURN_IF_ERROR(CheckName(name, "table"));
    return TableState::Open(store, name);
  }

  absl::StatusOr<WatchedTable> OpenWatched(const v1::TableName& name) {
    ASSIGN_OR_RETURN(const std::string uuid, FindUuid(name));
    std::shared_ptr<Signal> signal = changes.Hold(uuid);
    const uint64_t seen = signal->count();
    absl::StatusOr<TableState> state = TableState::Open(store, uuid);
    // The table has just been dropped, and another may have its name.
    if (absl::IsNotFound(state.status())) state = Open(name);
    RETURN_IF_ERROR(state.status());
    // If the name now belongs to another table, UINT64_MAX makes has_changed() true.
    const bool is_watched = state->uuid() == uuid;
    return WatchedTable{*std::move(state), std::move(signal), is_watched ? seen : UINT64_MAX};
  }

  // Runs a step of the pipeline on one table, and saves the table's head.
  absl::Status Edit(const std::string& uuid, absl::FunctionRef<absl::Status(TableEdit&)> edit) {
    const auto step = [&](Transaction& transaction) -> absl::Status {
      ASSIGN_OR_RETURN(TableEdit table, TableEdit::Open(transaction, uuid));
      RETURN_IF_ERROR(edit(table));
      table.Save();
      return absl::OkStatus();
    };
    return pipeline.Run(step, {keys::Table(uuid).Head()});
  }

  // The most files that a commit's step may add to the file index or take from it, as every other
  // commit waits for that step. It takes some tens of milliseconds.
  int64_t files_per_commit_step() const {
    return options.files_per_step.value_or(store.is_shared() ? 500 : 1500);
  }
  // The same for indexing and trimming. Their steps come in long runs, and read rows that are
  // seldom cached.
  int64_t files_per_background_step() const {
    return options.files_per_step.value_or(store.is_shared() ? 200 : 500);
  }

  // Call after a commit, a drop or a change to a reservation. Wakes the threads of this process
  // that wait for the table to change.
  void Announce(const std::string& uuid) {
    if (const auto signal = changes.Find(uuid)) signal->Raise();
  }

  // Call when a table's pointer has moved, as that may have made snapshots due to expire.
  void PlanUpkeep(const std::string& uuid) { jobs.Schedule(Job::kExpire, uuid, absl::Seconds(1)); }

  // Call when files have been removed from a table's file index.
  void PlanArchiving(const std::string& uuid) { jobs.Schedule(Job::kArchive, uuid, kArchiveAge); }

  int64_t NowMs() const { return absl::ToUnixMillis(clock.Now()); }

  // The time for the table's next metadata file. If the clock has stepped back, it is the time of
  // the table's last commit.
  int64_t NowMs(const records::Head& head) const {
    return absl::ToUnixMillis(
        CommitTimeAfter(absl::FromUnixMicros(head.last_commit_micros()), clock.Now()));
  }

  const Options options;
  // Names this process among the replicas that share a store.
  const std::string replica = NewUuid();
  store::Store& store;
  const Clock& clock;
  const TrustedClock trusted_clock;
  Pipeline pipeline{store, options.keeps_events()};
  SettingsCache settings{store, pipeline};
  IdempotencyKeys idempotency_keys{store, pipeline, clock};
  Definitions definitions{options.metadata_cache_bytes() / 4};
  DeadRanges dead_ranges;
  Keyed<Signal> changes;  // By table UUID.
  JobRunner jobs;
};

}  // namespace firn::catalog
