#include "server/conflict/row_map.h"

#include <algorithm>

#include "common/util/status.h"
#include "common/util/text.h"

namespace firn::conflict {

using iceberg::DataFile;
using iceberg::Positions;

absl::StatusOr<RowMap> RowMap::Read(const v1::RowMap& message) {
  RowMap map;
  std::vector<std::vector<Run>> by_input(message.inputs_size());
  int64_t runs = 0;
  for (const v1::RowMap::Output& output : message.outputs()) {
    const auto invalid = [&](const char* what) {
      return Invalid("the output ", Quoted(output.path()), " has ", what);
    };
    const int count = output.run_inputs_size();
    if (output.run_positions_size() != count || output.run_lengths_size() != count) {
      return invalid("lists of different lengths");
    }
    runs += count;
    if (runs > kMaxRuns) return Invalid("it has over ", kMaxRuns, " runs");
    int64_t rows = 0;
    for (int i = 0; i < count; ++i) {
      const Run run{output.run_positions(i), rows, output.run_lengths(i), map.outputs_.size()};
      if (output.run_inputs(i) < 0 || output.run_inputs(i) >= message.inputs_size()) {
        return invalid("a run from no input");
      }
      if (run.from < 0 || run.length < 1 ||
          run.length > Positions::kEnd - std::max(run.from, rows)) {
        return invalid("a run that is empty, or not between the positions 0 and 2^32");
      }
      rows += run.length;
      by_input[output.run_inputs(i)].push_back(run);
    }
    map.outputs_.push_back({output.path(), rows});
  }
  for (int i = 0; i < message.inputs_size(); ++i) {
    std::ranges::sort(by_input[i], {}, &Run::from);
    const auto twice = std::ranges::adjacent_find(by_input[i], [](const Run& run, const Run& next) {
      return run.from + run.length > next.from;
    });
    if (twice != by_input[i].end()) {
      return Invalid("it copies row ", std::next(twice)->from, " of ", Quoted(message.inputs(i)),
                     " twice");
    }
    if (!map.runs_.emplace(message.inputs(i), std::move(by_input[i])).second) {
      return Invalid("the input ", Quoted(message.inputs(i)), " is given twice");
    }
  }
  return map;
}

absl::Status RowMap::CheckFits(const std::vector<DataFile>& removed,
                               const std::vector<DataFile>& added) const {
  absl::flat_hash_map<absl::string_view, int64_t> filled;
  for (const Output& output : outputs_) filled.emplace(output.path, output.rows);
  for (const DataFile& file : added) {
    if (!file.is_data()) continue;
    const auto found = filled.find(file.path);
    if (found == filled.end()) return Invalid("it lacks the output ", Quoted(file.path));
    if (found->second != file.record_count) {
      return Invalid("it has ", found->second, " rows for ", Quoted(file.path),
                     ", whose record_count is ", file.record_count);
    }
  }
  for (const DataFile& file : removed) {
    if (!file.is_data()) continue;
    if (!runs_.contains(file.path)) return Invalid("it lacks the input ", Quoted(file.path));
    const std::vector<Run>& runs = RunsOf(file.path);
    if (!runs.empty() && runs.back().from + runs.back().length > file.record_count) {
      return Invalid("it has a run past the ", file.record_count, " rows of ", Quoted(file.path));
    }
  }
  if (std::ranges::count_if(added, &DataFile::is_data) != std::ssize(outputs_) ||
      std::ranges::count_if(removed, &DataFile::is_data) != std::ssize(runs_)) {
    return Invalid("it has a file twice, or one that is not among the rewrite's data files");
  }
  return absl::OkStatus();
}

const std::vector<RowMap::Run>& RowMap::RunsOf(const std::string& input) const {
  const auto found = runs_.find(input);
  FIRN_CHECK(found != runs_.end());
  return found->second;
}

int64_t RowMap::RowsCopied(const std::string& input) const {
  int64_t rows = 0;
  for (const Run& run : RunsOf(input)) rows += run.length;
  return rows;
}

bool RowMap::Move(const std::string& input, const Positions& positions, ByOutput& moved) const {
  const std::vector<Run>& runs = RunsOf(input);
  auto run = runs.begin();
  std::vector<Positions*> by_number(outputs_.size());
  bool are_all_there = true;
  positions.ForEach([&](int64_t position) {
    while (run != runs.end() && run->from + run->length <= position) ++run;
    if (run == runs.end() || run->from > position) {
      are_all_there = false;
      return;
    }
    Positions*& output = by_number[run->output];
    if (output == nullptr) output = &moved[outputs_[run->output].path];
    output->Add(run->to + (position - run->from));
  });
  return are_all_there;
}

void RowMap::MoveAll(const std::string& input, ByOutput& moved) const {
  for (const Run& run : RunsOf(input)) {
    moved[outputs_[run.output].path].AddRange(run.to, run.length);
  }
}

}  // namespace firn::conflict
