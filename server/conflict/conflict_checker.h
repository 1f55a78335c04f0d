// The conflict rules that compare an incoming commit with the commits since its base version: rules
// 6, 7 and 9 to 12 of docs/conflicts.md. The catalog checks the other rules with look-ups.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/conflict/change.h"
#include "server/conflict/deletes.h"
#include "server/conflict/file_filter.h"
#include "server/conflict/rule.h"

namespace firn::conflict {

struct Violation {
  Rule rule = Rule::kPointerMoved;
  int64_t winner = 0;  // The version of the conflicting commit; zero if there is none.
  // What the conflicting commit did, such as "removed a file that this commit read".
  std::string reason;
  std::vector<std::string> files;

  v1::Conflict::Code code() const;
  v1::Conflict::Resolution resolution() const;
};

// Checks one incoming commit against concurrent commits. It is given them one at a time, so that a
// verdict can be brought up to date cheaply. Does no I/O. A copy continues independently; `change`
// must outlive all copies.
class ConflictChecker {
 public:
  ConflictChecker(const Change& change, Waived waived);

  // Checks the change against `table`, which became the table's definition at `version`. Call in
  // the order of versions.
  void ConsiderDefinition(int64_t version, std::shared_ptr<const iceberg::TableDefinition> table);

  // Checks the change against the files of a concurrent commit. Call in the order of versions,
  // after ConsiderDefinition for that version. A blind change needs no such call.
  void ConsiderFiles(const ConcurrentCommit& concurrent);

  // Records a violation that the caller found. It becomes the verdict unless an earlier rule, or an
  // earlier commit under the same rule, has been recorded.
  void Report(Violation violation);

  // The last definition passed to ConsiderDefinition, or else the change's own.
  const iceberg::TableDefinition& table() const { return *table_; }

  // The first rule that is broken, with the earliest commit to break it. Nullopt if none is.
  const std::optional<Violation>& verdict() const { return verdict_; }

 private:
  struct ChangeLookup;

  void Report(Rule rule, int64_t winner, const char* reason, std::vector<std::string> files);
  void CheckRemovals(const ConcurrentCommit& concurrent);
  void CheckDeletes(const ConcurrentCommit& concurrent);
  void CheckDeletesOnRemovedFiles(const DeleteSet& deletes, const ConcurrentCommit& concurrent);
  void CheckPredicate(const ConcurrentCommit& concurrent);
  void CheckSpecMoves(const ConcurrentCommit& rewrite);

  const Change* change_;
  Waived waived_;
  std::shared_ptr<const ChangeLookup> lookup_;
  std::shared_ptr<const iceberg::TableDefinition> table_;
  FileFilter filter_;
  // The concurrent equality deletes that are exempt from rule 11b, as they still apply to the
  // rewrite's output. Each maps to the violation to report if a later commit removes it.
  std::map<iceberg::FileId, Violation> exempt_deletes_;
  std::optional<Violation> verdict_;
};

// The delete files that `commit` adds, and that might delete a row which `filter` matches.
std::vector<const iceberg::DataFile*> MatchingDeletes(const FileFilter& filter,
                                                      const ConcurrentCommit& commit);

// Rule 7a. Returns how `table` has become incompatible with `change`, such as "dropped column 'x'",
// or nullopt if it is compatible.
std::optional<std::string> FindIncompatibility(const Change& change,
                                               const iceberg::TableDefinition& table);

}  // namespace firn::conflict
