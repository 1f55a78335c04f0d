// Writers: what each means to do to the rows, and the commit by which an engine would do it.
#pragma once

#include <algorithm>
#include <random>
#include <string>

#include "tests/sim/rows/lake.h"

namespace firn::model {

class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  int Below(size_t limit) { return static_cast<int>(engine_() % limit); }
  bool OneIn(int chances) { return Below(chances) == 0; }

 private:
  std::mt19937 engine_;
};

struct Effect {
  Rows deleted;
  Rows added;
  std::set<int> deleted_keys;  // By equality, so whichever rows have them when it lands.
};

// A job as a function of the rows, with no word of files or of other jobs.
struct Job {
  enum Kind : uint8_t {
    kAppend,
    kInsertIfAbsent,
    kUpdate,
    kDelete,
    kUpsert,
    kCompact,
    kMergeDeletes,
    kDropDeletes
  };
  enum Mode : uint8_t { kCopyOnWrite, kByPosition, kByKey, kModes };

  bool reads() const { return kind != kAppend && kind != kUpsert; }
  bool Matches(const Row& row) const { return low <= row.key && row.key <= high; }
  v1::Predicate predicate() const;

  // What it writes depends on every row that it reads, so a stale read shows in the table.
  Effect On(const Rows& table) const;

  std::string ToString() const;

  int id = 0;
  Kind kind = kAppend;
  Mode mode = kCopyOnWrite;
  int low = 0;  // The keys that it reads, all of one region.
  int high = 0;
};

// Each history has its own few kinds of job, so that rare pairs meet more often than by even odds.
class Mix {
 public:
  Mix(Dice& dice, bool favours_reconciling);

  Job NewJob(int id) const;
  bool has(Job::Kind kind) const {
    return std::ranges::count(choices_, kind, &std::pair<Job::Kind, Job::Mode>::first) > 0;
  }

 private:
  Dice& dice_;
  std::vector<std::pair<Job::Kind, Job::Mode>> choices_;
};

// Leaves the last row out of a compaction's output and its map. Returns false, and changes nothing,
// unless the server has the means to notice.
bool LoseARow(v1::Change& compaction, const std::vector<Found>& found, Lake& lake);

// The change that has `effect` on the files that the job's scan `found`. Empty if there is none.
v1::Change Write(const Job& job, const Effect& effect, const v1::Table& table,
                 const std::vector<Found>& found, Lake& lake, Dice& dice);

}  // namespace firn::model
