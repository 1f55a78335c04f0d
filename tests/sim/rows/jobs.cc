#include "tests/sim/rows/jobs.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "common/iceberg/schema/schema_json.h"
#include "tests/support/testing.h"

namespace firn::model {
namespace {

constexpr int kRowsPerJob = 100;

class Writer {
 public:
  Writer(const v1::Table& table, const std::vector<Found>& found, Lake& lake, Dice& dice)
      : table_(table), found_(found), lake_(lake), dice_(dice) {}

  void AddRows(const Rows& rows) {
    const int spec = Must(iceberg::ParsePartitionSpec(table_.partition_spec_json())).id;
    std::map<int, std::vector<Row>> partitions;
    for (const Row& row : rows) partitions[PartitionOf(spec, row.key)].push_back(row);
    for (auto& [partition, some] : partitions) {
      if (dice_.OneIn(3)) std::ranges::stable_sort(some, {}, &Row::key);
      v1::ContentFile& file = *change_.add_add_files() =
          lake_.WriteData(spec, some, !dice_.OneIn(8));
      MaybeStateBounds(some, file);
    }
  }

  // Removes the files that are `chosen`, and writes their other rows again.
  template <typename Test>
  void Copy(const Test& chosen, const Rows& deleted) {
    Rows kept;
    for (const Found& file : found_) {
      if (!chosen(file)) continue;
      Remove(file.task.data_file());
      for (const auto& [row, position] : file.live) {
        if (deleted.contains(row)) continue;
        kept.insert(row);
        origins_[row] = {change_.remove_files_size() - 1, position};
      }
    }
    AddRows(kept);
  }

  void Compact() {
    Copy([&](const Found&) { return !dice_.OneIn(4); }, {});
    change_.set_drop_unused_deletes(dice_.OneIn(3));
    if (!has_vectors() || dice_.OneIn(3)) return;
    v1::RowMap& map = *change_.mutable_row_map();
    for (const v1::FileRef& input : change_.remove_files()) map.add_inputs(input.path());
    for (const v1::ContentFile& file : change_.add_files()) {
      v1::RowMap::Output& output = *map.add_outputs();
      output.set_path(file.path());
      std::pair<int, int64_t> next = {-1, 0};
      for (const Row& row : lake_.RowsOf(file.path())) {
        const auto [input, position] = origins_.at(row);
        if (next != std::pair(input, position)) {
          output.add_run_inputs(input);
          output.add_run_positions(position);
          output.add_run_lengths(0);
        }
        ++*output.mutable_run_lengths()->rbegin();
        next = {input, position + 1};
      }
    }
  }

  void DeleteByPosition(const Rows& deleted) {
    for (const Found& file : found_) {
      std::set<size_t> positions;
      std::vector<Row> rows;
      for (const auto& [row, position] : file.live) {
        if (!deleted.contains(row)) continue;
        positions.insert(position);
        rows.push_back(row);
      }
      if (positions.empty()) continue;
      AddPositions(file, positions, /*merging=*/has_vectors());
      MaybeStateBounds(rows, *change_.mutable_add_files()->rbegin());
    }
  }

  // Globally, or in each spec that the files found have.
  void DeleteByKey(const std::set<int>& keys, bool globally) {
    std::set<int> specs;
    for (const Found& file : found_) specs.insert(file.task.data_file().spec_id());
    for (const int spec : globally ? std::set<int>{kUnpartitioned} : specs) {
      std::map<int, std::set<int>> partitions;
      for (const int key : keys) partitions[PartitionOf(spec, key)].insert(key);
      for (const auto& [partition, some] : partitions) {
        *change_.add_add_files() = lake_.WriteEqualityDeletes(spec, some);
      }
    }
  }

  void MergeDeletes() {
    for (const Found& file : found_) {
      if (std::ranges::any_of(file.task.delete_files(), NamesItsFile)) {
        AddPositions(file, {}, /*merging=*/true);
      }
    }
  }

  v1::Change Finish(v1::Operation operation) && {
    const bool adds_data = std::ranges::count(change_.add_files(), v1::FILE_CONTENT_UNSPECIFIED,
                                              &v1::ContentFile::content) > 0;
    change_.set_operation(operation == v1::OPERATION_OVERWRITE && !adds_data ? v1::OPERATION_DELETE
                                                                             : operation);
    return std::move(change_);
  }

 private:
  static bool NamesItsFile(const v1::ContentFile& file) {
    return !file.referenced_data_file().empty();
  }

  bool has_vectors() const { return table_.format_version() >= 3; }

  void MaybeStateBounds(const std::vector<Row>& rows, v1::ContentFile& file) {
    if (dice_.OneIn(3)) return;
    for (const Row& row : rows) {
      v1::ColumnStats& key = *file.add_row_bounds()->add_columns();
      key.set_field_id(1);
      key.mutable_lower_bound()->set_long_value(row.key);
      key.mutable_upper_bound()->set_long_value(row.key);
    }
  }

  void Remove(const v1::ContentFile& file) {
    v1::FileRef& ref = *change_.add_remove_files();
    ref.set_path(file.path());
    if (file.has_content_offset()) ref.set_content_offset(file.content_offset());
  }

  // With `merging`, the new file has all of the data file's position deletes, as a vector must.
  void AddPositions(const Found& file, std::set<size_t> rows, bool merging) {
    const v1::ContentFile& data = file.task.data_file();
    for (const v1::ContentFile& older : file.task.delete_files()) {
      if (!merging || older.content() != v1::FILE_CONTENT_POSITION_DELETES) continue;
      rows.merge(lake_.Deleted(data.path(), {older.path()}));
      if (NamesItsFile(older)) Remove(older);
    }
    std::set<Position> positions;
    for (const size_t row : rows) positions.emplace(data.path(), row);
    *change_.add_add_files() =
        lake_.WritePositionDeletes(data, positions, has_vectors(), !dice_.OneIn(3));
  }

  const v1::Table& table_;
  const std::vector<Found>& found_;
  Lake& lake_;
  Dice& dice_;
  v1::Change change_;
  std::map<Row, std::pair<int, int64_t>> origins_;  // Of each copied row: its input and position.
};

}  // namespace

Mix::Mix(Dice& dice, bool favours_reconciling)
    : dice_(dice), choices_{{Job::kAppend, Job::kCopyOnWrite}} {
  if (favours_reconciling) {
    choices_.insert(choices_.end(), {{Job::kUpdate, Job::kByPosition},
                                     {Job::kDelete, Job::kByPosition},
                                     {Job::kCompact, Job::kCopyOnWrite},
                                     {Job::kCompact, Job::kCopyOnWrite},
                                     {Job::kDropDeletes, Job::kCopyOnWrite}});
    if (dice.OneIn(2)) choices_.emplace_back(Job::kUpsert, Job::kByKey);
  }
  constexpr std::array kKinds = {
      Job::kInsertIfAbsent, Job::kUpsert,      Job::kMergeDeletes, Job::kCompact, Job::kCompact,
      Job::kUpdate,         Job::kUpdate,      Job::kUpdate,       Job::kDelete,  Job::kDelete,
      Job::kDelete,         Job::kDropDeletes, Job::kCompact};
  for (int count = (favours_reconciling ? 0 : 2) + dice.Below(6); count > 0; --count) {
    const Job::Kind kind = kKinds[dice.Below(kKinds.size())];
    choices_.emplace_back(kind, static_cast<Job::Mode>(dice.Below(Job::kModes)));
  }
}

Job Mix::NewJob(int id) const {
  const auto [kind, mode] = choices_[dice_.Below(choices_.size())];
  Job job{id, kind, mode};
  // One region is busy, so that jobs meet.
  job.low = dice_.Below(dice_.OneIn(3) ? kKeys : kKeysPerRegion);
  const int room = kKeysPerRegion - (job.low % kKeysPerRegion);
  job.high = job.low + (job.kind == Job::kInsertIfAbsent || dice_.OneIn(3) ? 0 : dice_.Below(room));
  return job;
}

v1::Predicate Job::predicate() const {
  v1::Predicate all;
  const auto add = [&](const char* column, v1::Comparison::Operator op, int value) {
    v1::Comparison& test = *all.mutable_all_of()->add_operands()->mutable_comparison();
    test.set_column(column);
    test.set_op(op);
    test.add_values()->set_long_value(value);
  };
  add("key", v1::Comparison::OPERATOR_GT_EQ, low);
  add("key", v1::Comparison::OPERATOR_LT_EQ, high);
  add("region", v1::Comparison::OPERATOR_EQ, low / kKeysPerRegion);
  return all;
}

Effect Job::On(const Rows& table) const {
  std::vector<Row> read;
  uint64_t digest = id;
  for (const Row& row : table) {
    if (!Matches(row)) continue;
    read.push_back(row);
    if (reads()) digest = (digest * 1'000'003) + row.value + row.id;
  }
  Effect effect;
  const auto insert = [&](int key) {
    effect.added.insert({(id * kRowsPerJob) + static_cast<int>(effect.added.size()), key, digest});
  };
  if (kind == kAppend || kind == kUpsert || (kind == kInsertIfAbsent && read.empty())) {
    for (int key = low; key <= high; key += 2) insert(key);
  }
  if (kind == kUpsert) {
    for (const Row& row : effect.added) effect.deleted_keys.insert(row.key);
  }
  if ((kind == kUpdate || kind == kDelete) && !read.empty()) {
    // It reads more than it writes, which allows write skew.
    const int victim = read[digest % read.size()].key;
    for (const Row& row : read) {
      if (row.key == victim) effect.deleted.insert(row);
    }
    if (mode == kByKey) effect.deleted_keys = {victim};
    if (kind == kUpdate) insert(victim);
  }
  return effect;
}

std::string Job::ToString() const {
  constexpr std::array kKindNames = {"append", "insert-if-absent", "update",        "delete",
                                     "upsert", "compact",          "merge-deletes", "drop-deletes"};
  constexpr std::array kModeNames = {"copy-on-write", "by position", "by key"};
  const bool has_mode = kind == kUpdate || kind == kDelete;
  return absl::StrCat("job ", id, ": ", kKindNames[kind], " ", low, "-", high, " ",
                      has_mode ? kModeNames[mode] : "");
}

bool LoseARow(v1::Change& compaction, const std::vector<Found>& found, Lake& lake) {
  const auto has_only_vectors = [](const Found& file) {
    return std::ranges::all_of(file.task.delete_files(), &v1::ContentFile::has_content_offset);
  };
  if (compaction.row_map().outputs().empty() || !std::ranges::all_of(found, has_only_vectors)) {
    return false;
  }
  v1::RowMap::Output& output = *compaction.mutable_row_map()->mutable_outputs(0);
  if (*output.run_lengths().rbegin() < 2) return false;
  --*output.mutable_run_lengths()->rbegin();
  std::vector<Row> rows = lake.RowsOf(output.path());
  rows.pop_back();
  v1::ContentFile& file = *compaction.mutable_add_files(0);
  file = lake.WriteData(file.spec_id(), rows, /*with_stats=*/true);
  output.set_path(file.path());
  return true;
}

v1::Change Write(const Job& job, const Effect& effect, const v1::Table& table,
                 const std::vector<Found>& found, Lake& lake, Dice& dice) {
  Writer writer(table, found, lake, dice);
  if (job.kind == Job::kCompact) writer.Compact();
  if (job.kind == Job::kMergeDeletes) writer.MergeDeletes();
  if (job.kind >= Job::kCompact) return std::move(writer).Finish(v1::OPERATION_REWRITE);

  if (job.mode == Job::kCopyOnWrite) {
    writer.Copy(
        [&](const Found& file) {
          return std::ranges::any_of(effect.deleted,
                                     [&](const Row& row) { return file.live.contains(row); });
        },
        effect.deleted);
  }
  if (job.mode == Job::kByPosition) writer.DeleteByPosition(effect.deleted);
  // A blind writer cannot know which specs the rows are in.
  writer.DeleteByKey(effect.deleted_keys, !job.reads() || dice.OneIn(3));
  writer.AddRows(effect.added);
  return std::move(writer).Finish(job.kind <= Job::kInsertIfAbsent ? v1::OPERATION_APPEND
                                                                   : v1::OPERATION_OVERWRITE);
}

}  // namespace firn::model
