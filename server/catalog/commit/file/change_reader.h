// Checks that a change makes sense at its base version, which is rule 5 of docs/conflicts.md.
#pragma once

#include "server/catalog/commit/file/file_commit.h"
#include "server/catalog/state/definitions.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// The version of the table that a change is read against.
struct Base {
  int64_t version = 0;
  // False if `version` is just the newest version, because the writer gave no base or its base has
  // been trimmed from history.
  bool is_writers_base = false;
  Definition definition;
};

// Reads the files that `change` adds, and looks up those that it removes or has read. The file
// index must have reached the base. An error starts with the field at fault, such as
// `add_files[2]`.
absl::StatusOr<conflict::Change> ReadChange(const RequestedChange& change, const TableState& table,
                                            const Base& base);

// Fails if the `rewrite`'s map has more rows of an input than were live at the base, or leaves some
// out that no delete accounts for.
absl::Status CheckMapHasAllRows(const conflict::Change& rewrite, const TableState& table,
                                const Base& base);

// Fails if the table is encrypted: a file commit carries no keys, and its manifests are plain.
absl::Status CheckTakesFileCommits(const iceberg::TableDefinition& table);

// Whether `change` is blind: it has read no row and no file, so it needs no base version.
bool ReadsNothing(const RequestedChange& change, const iceberg::Schema& schema);

}  // namespace firn::catalog
