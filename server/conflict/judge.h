// The conflict rules that compare a commit with those since its base: 6, 7 and 9 to 12 of
// docs/conflicts.md. The catalog answers the others with look-ups.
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
  int64_t winner = 0;  // Its version; zero if there is none.
  std::string deed;    // What it did, such as "removed a file that this commit read".
  std::vector<std::string> files;

  v1::Conflict::Code code() const;
  v1::Conflict::Resolution resolution() const;
};

// Hears of later commits one at a time, so that a verdict can be brought up to date cheaply.
// Does no I/O. A copy carries on independently; `change` must outlive them all.
class Judge {
 public:
  Judge(const Change& change, std::optional<Rule> waived);

  // The table's definition became `table` at `version`. Call in the order of versions.
  void ConsiderDefinition(int64_t version, std::shared_ptr<const iceberg::TableDefinition> table);

  // Call in the order of versions, once the rival's definition has been considered.
  // No rival matters to a blind change.
  void ConsiderFiles(const Rival& rival);

  // Enters a violation that the caller found.
  void Report(Violation violation);

  // The last definition that was considered.
  const iceberg::TableDefinition& table() const { return *table_; }

  // The first rule that is broken, with the earliest commit to break it.
  const std::optional<Violation>& verdict() const { return verdict_; }

 private:
  struct Footprint;

  void Report(Rule rule, int64_t winner, const char* deed, std::vector<std::string> files);
  void CheckRemovals(const Rival& rival);
  void CheckDeletes(const Rival& rival);
  void CheckRemovedAgainst(const DeleteSet& deletes, const Rival& rival);
  void CheckPredicate(const Rival& rival);
  void CheckMoves(const Rival& rewrite);

  const Change* change_;
  std::optional<Rule> waived_;
  std::shared_ptr<const Footprint> footprint_;
  std::shared_ptr<const iceberg::TableDefinition> table_;
  FileFilter filter_;
  // Equality deletes that a rewrite's output stays subject to, each with what its removal means.
  std::map<iceberg::FileId, Violation> exempt_;
  std::optional<Violation> verdict_;
};

// Rule 7a: what about `table` rules out `change`, such as "dropped column 'x'"; else nothing.
std::optional<std::string> FindIncompatibility(const Change& change,
                                               const iceberg::TableDefinition& table);

}  // namespace firn::conflict
