#pragma once

#include "common/iceberg/updates/updates.h"
#include "tests/sim/rows/jobs.h"

namespace firn::model {

// A job that has planned and written, and has yet to commit.
struct Attempt {
  Job job;
  Effect effect;   // On the rows that it read.
  Rows relied_on;  // All rows of its `read_files`.
  v1::CommitRequest request;
  bool has_bad_map = false;
  // If set, the job sends this over REST instead, and `request` only describes it.
  std::optional<iceberg::TableCommit> rest_commit;
};

// What the table must hold, from the jobs that were accepted and nothing else.
class Oracle {
 public:
  const Rows& rows() const { return rows_; }

  // Call in the order of versions. Throws if the job should not have been accepted, or `actual` is
  // not what it should have left.
  void Accept(const Attempt& attempt, const std::multiset<Row>& actual);
  void Expect(const std::multiset<Row>& actual, const char* source) const;
  void RollBack(Rows rows) { rows_ = std::move(rows); }

 private:
  void CheckNothingIsLost(const Attempt& attempt) const;

  Rows rows_;
  std::map<Row, bool> updated_;  // For each row that is gone, whether it has a successor.
};

}  // namespace firn::model
