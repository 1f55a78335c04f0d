// The one form that a file commit has inside the catalog.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/iceberg/schema/definition.h"
#include "common/iceberg/values/data_file.h"
#include "server/catalog/request/caller.h"
#include "server/catalog/state/table_state.h"
#include "server/conflict/change.h"

namespace firn::catalog {

using conflict::kUnnumbered;

// What a writer says that it changes and has read. change_reader.h looks it up in the table.
struct RequestedChange {
  // Returns the added file at `index`, checked against the `table` and the `schema` that it was
  // written with. A file that names no partition spec has `default_spec_id`, if that is set.
  using FileReader = std::function<absl::StatusOr<iceberg::DataFile>(
      int index, const iceberg::TableDefinition& table, const iceberg::Schema& schema,
      std::optional<int32_t> default_spec_id)>;

  v1::Operation operation = v1::OPERATION_UNSPECIFIED;
  v1::Isolation isolation = v1::ISOLATION_UNSPECIFIED;  // Unspecified: the table's default.
  std::optional<int32_t> schema_id;                     // Unset: the base version's current schema.

  int added_count = 0;
  FileReader read_added;
  bool adds_position_deletes = false;
  std::vector<iceberg::FileId> removed;

  // The rows that the writer read. Null means none for an append, and all for an overwrite or a
  // delete. It is ignored for a rewrite.
  const v1::Predicate* read_predicate = nullptr;
  std::vector<std::string> read_files;

  // Whether the base version may have a newer schema and spec than those that the writer read.
  bool may_predate_base = false;
  // Whether the change may have no files. An idle streaming engine commits empty checkpoints.
  bool may_be_empty = false;
  // Whether position deletes that name no data file are only for the rows of this commit, as those
  // of Flink's upserts are. Otherwise they count as being for their whole partition.
  bool deletes_only_own_rows = false;
  bool drops_unused_deletes = false;
  conflict::Waivers waivers;
  const v1::RowMap* row_map = nullptr;
};

// A commit of files to one table, whichever port it came through. commit/grpc/ builds one from a
// request, and commit/rest/ from an engine's snapshot. What it points at must outlive it.
struct FileCommit {
  v1::TableName table;
  v1::TableVersion base;  // What the writer read. It may be empty if the writer read nothing.
  RequestedChange change;
  // If set, each attempt looks up the version of `base` by this snapshot.
  const v1::BaseSnapshot* base_snapshot = nullptr;

  // The log entry, as far as the writer decides it: commit id, writer, labels, stream and summary.
  records::LogEntry entry;
  // Tells a resend from another commit under the same id.
  std::string digest;
  // The app ids of the commit's streams. The commit is refused if one of these streams has had
  // another commit since the base.
  std::vector<std::string> stream_ids;
  const Caller* caller = nullptr;

  // The commit's index in a multi-table transaction, for error messages.
  std::optional<int> index;
  // If set, an extra check, which each attempt runs on its state of the table before the step.
  std::function<absl::Status(const TableState&)> precondition;
  // If set, the first attempt uses this state of the table, and does not open it again.
  std::shared_ptr<const TableState> opened;
};

}  // namespace firn::catalog
