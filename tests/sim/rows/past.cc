#include "tests/sim/rows/past.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_cat.h"

namespace firn::model {
namespace {

using iceberg::Snapshot;

// The model's engines number their snapshots by step, and Firn's ids are random.
constexpr int64_t kFirstIdOfFirn = 1000;

int64_t Numbered(const Snapshot& snapshot, const char* key) {
  return iceberg::IntProperty(snapshot.summary, key, 0);
}

void Require(bool holds, const Snapshot& snapshot, const char* otherwise) {
  if (holds) return;
  throw std::runtime_error(absl::StrCat("the ", snapshot.operation(), " of versions ",
                                        Numbered(snapshot, "firn.first-version"), " to ",
                                        Numbered(snapshot, "firn.last-version"), " ", otherwise));
}

}  // namespace

int Past::CheckSnapshots(const iceberg::TableMetadata& table, const Reader& read) {
  int first_halves = 0;
  for (const auto& snapshot : table.snapshots) {
    if (!checked_.insert(snapshot->id).second) continue;
    if (Numbered(*snapshot, "firn.last-version") != 0) {
      CheckSnapshot(table, *snapshot, read);
    } else if (Numbered(*snapshot, "firn.first-version") != 0) {
      ++first_halves;
      Require(snapshot->operation() == "append", *snapshot, "is neither a version nor appends");
      Require(std::ranges::count(table.snapshot_log, snapshot->id,
                                 &iceberg::SnapshotLogEntry::snapshot_id) == 0,
              *snapshot, "is in the snapshot log");
    }
  }
  return first_halves;
}

void Past::CheckSnapshot(const iceberg::TableMetadata& table, const Snapshot& snapshot,
                         const Reader& read) const {
  const int64_t first = Numbered(snapshot, "firn.first-version");
  const int64_t last = Numbered(snapshot, "firn.last-version");
  const Published published = read(snapshot);
  Require(std::ranges::equal(published.rows, versions_.at(last).rows), snapshot, "has wrong rows");

  const Snapshot* parent = snapshot.parent_id ? table.FindSnapshot(*snapshot.parent_id) : nullptr;
  if (parent != nullptr) {
    Require(parent->sequence_number < snapshot.sequence_number, snapshot,
            "does not follow its parent's sequence number");
    Require(snapshot.operation() != "replace" || read(*parent).rows == published.rows, snapshot,
            "changes rows");
  }
  const std::set<std::string> appended = AppendedIn(first, last);
  if (snapshot.operation() == "append") {
    Require(published.added == appended, snapshot, "does not add just what was appended");
  } else if (!appended.empty() && parent != nullptr) {
    Require(parent->operation() == "append" && read(*parent).added == appended, snapshot,
            "hides appends");
  }
}

std::set<std::string> Past::AppendedIn(int64_t first, int64_t last) const {
  std::set<std::string> files;
  for (auto each = versions_.lower_bound(first); each != versions_.upper_bound(last); ++each) {
    files.insert(each->second.appended.begin(), each->second.appended.end());
  }
  return files;
}

bool Past::CheckAsOf(const iceberg::TableMetadata& table, absl::Time moment, absl::Duration window,
                     const Reader& read) const {
  const Snapshot* found = nullptr;
  for (const iceberg::SnapshotLogEntry& entry : table.snapshot_log) {
    if (entry.timestamp_ms <= absl::ToUnixMillis(moment)) {
      found = table.FindSnapshot(entry.snapshot_id);
    }
  }
  if (found == nullptr) return false;
  // Commits of one millisecond are logged a millisecond apart.
  absl::Time latest = moment + window + absl::Milliseconds(5);
  // An engine stamps its snapshot when it writes it, however much later it lands.
  if (found->id < kFirstIdOfFirn) latest = absl::InfiniteFuture();
  const std::multiset<Row> rows = read(*found).rows;
  for (auto each = versions_.begin(); each != versions_.end() && each->second.time <= latest;
       ++each) {
    const auto next = std::next(each);
    const bool is_too_old = next != versions_.end() && next->second.time <= moment;
    if (!is_too_old && std::ranges::equal(rows, each->second.rows)) return true;
  }
  Require(false, *found, "is the wrong state for a moment that it is logged for");
  return false;
}

}  // namespace firn::model
