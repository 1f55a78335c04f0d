#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/catalog/commit/pointer/pointer_move.h"
#include "server/catalog/context/reservations.h"
#include "server/catalog/metadata/staged_metadata.h"
#include "server/catalog/publisher/publisher.h"

namespace firn::catalog {

// The tables that a pointer commit reads, and how they are to be opened.
struct PointerCommit {
  struct Table {
    std::string uuid;
    // The snapshot that a REST commit adds. If set, the commit waits for other snapshots' turns.
    std::optional<int64_t> snapshot_id;
    // If set, this state is used unless the table is known to have changed since.
    const WatchedTable* opened = nullptr;
  };

  std::vector<Table> tables;  // Empty if the commit only creates tables.
  // If set, the commit's success is stored under this caller's idempotency key.
  const Caller* caller = nullptr;
  // If false, the tables may have unpublished commits, and the planner must refuse if they do.
  bool publishes_first = true;
};

// What a pointer commit does to one table.
struct PointerUpdate {
  // One of the states that the planner was given. Null if there is no table yet.
  const TableState* table = nullptr;
  // If set, a table of this name is created. It then replaces `table`, which is dropped.
  std::optional<v1::TableName> new_table;

  // The file that the pointer names now, if the planner has built on it.
  MetadataFile before;
  // Either the metadata to write, or a durable file that a caller has offered. With neither, the
  // pointer stays where it is, but the step still checks that the table has not changed.
  std::optional<iceberg::TableMetadata> metadata;
  std::optional<MetadataFile> offered;

  PointerEffect effect;
  v1::CommitInfo info;  // The commit's id, writer and base.
  std::string digest;   // Tells a resend from another commit under the same id.

  // If set, `before_move` and `after_move` run in the step, unless `table` is being replaced.
  std::function<absl::Status(TableEdit&)> before_move;
  std::function<absl::Status(TableEdit&)> after_move;
};
using PointerUpdates = std::vector<PointerUpdate>;

// The plan of a commit to a single table.
PointerUpdates Only(PointerUpdate update);

// A table after its PointerUpdate.
struct MovedPointer {
  v1::Table ToProto() const;

  v1::TableName name;
  int64_t version = 0;
  MetadataFile file;
};

using TableStates = std::map<std::string, TableState>;  // By UUID.

// The one way to commit a new metadata file: for REST, SwapPointer and UpdateTable, for creating
// and registering tables, for snapshot expiry, and for adopting commits after a restore. It leaves
// the file index to the indexer. Thread-safe.
class PointerCommitter {
 public:
  // Validates a request against the tables, and says what to commit. An empty plan commits nothing.
  // It is called again if the tables change before the step, or if it returns Stale.
  using Planner = absl::FunctionRef<absl::StatusOr<PointerUpdates>(const TableStates&)>;

  PointerCommitter(Context& context, Publisher& publisher, Pacer& pacer, Reservations& reservations)
      : context_(context), publisher_(publisher), pacer_(pacer), reservations_(reservations) {}

  // Applies all of the planned updates or none, and returns a result for each.
  //   UNAVAILABLE:  they may have landed, and their files are kept.
  //   Other:        they have not, and the files written for them are deleted.
  absl::StatusOr<std::vector<MovedPointer>> Commit(const PointerCommit& commit, Planner plan);

  using Attempt = absl::FunctionRef<absl::Status(const TableStates&)>;

  // Only reserves and publishes the tables, as Commit does, and calls `attempt` until that returns
  // something other than Stale. For a drop, which needs a current pointer but does not move it.
  absl::Status WithTablesReserved(const PointerCommit& commit, Attempt attempt);

 private:
  absl::Status AttemptWhileLocked(const PointerCommit& commit, Attempt attempt);
  absl::StatusOr<TableStates> Open(const PointerCommit& commit, bool may_reuse) const;
  absl::Status CheckNotReserved(const PointerCommit& commit, const TableStates& tables) const;
  absl::Status Publish(TableStates& tables, Reservations::Hold& hold, const PointerCommit& commit,
                       bool has_lost_a_race);
  absl::StatusOr<std::vector<MovedPointer>> WriteAndMove(PointerUpdates updates,
                                                         const Caller* caller);
  absl::StatusOr<std::optional<PointerMove>> Write(PointerUpdate& update,
                                                   StagedMetadata& staged) const;

  Context& context_;
  Publisher& publisher_;
  Pacer& pacer_;
  Reservations& reservations_;
};

}  // namespace firn::catalog
