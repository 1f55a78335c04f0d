// The two sides of a conflict: the incoming commit, and a concurrent commit. The letters L, W, D,
// R, T and P are those of the rules in docs/conflicts.md.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/iceberg/schema/definition.h"
#include "common/iceberg/values/data_file.h"
#include "firn/v1/commit.pb.h"
#include "server/conflict/expression.h"

namespace firn::conflict {

class RowMap;

// Marks an added file that will get the sequence number of its commit.
inline constexpr int64_t kUnnumbered = -1;

// The writer's v1::Waiver values. docs/conflicts.md says which rules each one relaxes.
struct Waivers {
  bool schema_changes = false;
  bool removed_files = false;
  bool deleted_rows = false;
  bool unmatched_deletes = false;
};

// The incoming commit (L). Every file that it names has been looked up at its base version.
struct Change {
  v1::Operation operation = v1::OPERATION_APPEND;
  bool serializable = true;
  Waivers waivers;
  std::shared_ptr<const iceberg::TableDefinition> table;  // The definition at the base version.
  const iceberg::Schema* schema = nullptr;  // The schema of the added files. Points into `table`.
  int64_t base_sequence_number = 0;
  // The lowest sequence number that a rewrite's output files keep. It is below
  // `base_sequence_number` if an engine planned the rewrite before the base version.
  int64_t planned_sequence_number = 0;

  std::vector<iceberg::DataFile> added;
  std::vector<iceberg::DataFile> removed;  // The files that the commit removes (D).
  std::vector<iceberg::DataFile> read;     // The files that the commit says it has read (R).
  // The data files that the added deletes name (part of T).
  std::vector<iceberg::DataFile> targets;
  // The keys of the partitions in which an added position delete names no data file. All of their
  // data files at the base version are the rest of T, which may be most of the table.
  std::set<std::string> target_partitions;
  Expression predicate;  // The read predicate (P).
  // Delete files that go with the commit, as they no longer apply to anything. No rule sees them.
  std::vector<iceberg::DataFile> unused_deletes;
  // A rewrite's map, if it has one: as it was sent, and ready for use.
  const v1::RowMap* row_map_message = nullptr;
  std::shared_ptr<const RowMap> row_map;
  // Set if the change is the server's own, and takes back the rewrites at these versions.
  std::vector<int64_t> undone_versions;
  // Whether the server is reconciling the change. The rules then pass over what that settles:
  // deletion vectors on T, and for a rewrite, vectors on its inputs and writers' removals of them.
  bool is_reconciled = false;

  bool is_rewrite() const { return operation == v1::OPERATION_REWRITE; }
  bool adds_data() const { return std::ranges::any_of(added, &iceberg::DataFile::is_data); }
  // Whether the commit can only take rows away, and so can bring no deleted row back.
  bool only_deletes() const { return !is_rewrite() && !adds_data(); }
  // Whether the commit is blind: it removes no file, deletes by position from none, and has read
  // nothing.
  bool is_blind() const {
    return removed.empty() && read.empty() && targets.empty() && target_partitions.empty() &&
           predicate.is_false();
  }
};

// A concurrent commit (W): what one commit after the base version did to the table's files.
struct ConcurrentCommit {
  int64_t version = 0;
  v1::Operation operation = v1::OPERATION_APPEND;
  std::vector<iceberg::DataFile> added;
  std::vector<iceberg::DataFile> removed;
  std::vector<iceberg::DataFile> targets;  // The data files that this commit's added deletes name.
  // The data files of Change::target_partitions that this commit may have removed or deleted rows
  // from.
  std::vector<iceberg::DataFile> affected_targets;
  bool has_row_map = false;
  std::vector<int64_t> undone_versions;

  bool is_rewrite() const { return operation == v1::OPERATION_REWRITE; }
  bool adds_data() const { return std::ranges::any_of(added, &iceberg::DataFile::is_data); }
};

}  // namespace firn::conflict
