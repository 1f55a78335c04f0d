#include "server/catalog/commit/file/concurrent_commits.h"

#include <algorithm>
#include <array>

#include "absl/hash/hash.h"
#include "server/catalog/file_index/file_index.h"
#include "server/catalog/file_index/file_record.h"
#include "server/catalog/state/rows.h"
#include "server/conflict/deletes.h"

namespace firn::catalog {
namespace {

using iceberg::DataFile;

// A conflict over a whole partition names at most this many of its files.
constexpr size_t kMaxFilesNamed = 1000;
// Which deltas are kept parsed, and the memory that one takes.
constexpr int64_t kRecentVersions = 512;
constexpr size_t kLargestKeptDelta = size_t{64} << 10;
constexpr size_t kBytesPerKeptDelta = 1000;
constexpr size_t kBytesPerDeltaByte = 7;

// Adds to `affected_targets` the data files that the concurrent commit removes or names in a
// delete, and that the partition-wide position deletes of `change` apply to.
absl::Status FindTouchedByName(const TableState& table, const conflict::Change& change,
                               int64_t base_version, conflict::ConcurrentCommit& concurrent) {
  for (const std::vector<DataFile>* files : {&concurrent.removed, &concurrent.targets}) {
    for (const DataFile& file : *files) {
      if (!file.is_data() || !change.target_partitions.contains(PartitionKey(file))) continue;
      ASSIGN_OR_RETURN(const auto at_base, file_index::AddedAt(table, file.id(), base_version));
      if (at_base) concurrent.affected_targets.push_back(file);
    }
  }
  return absl::OkStatus();
}

// Adds to `affected_targets` the data files in the `target_partitions` of `change` that a
// concurrent delete applies to without naming them. Only rule 10b of docs/conflicts.md needs them.
absl::Status FindTouchedByPartition(const TableState& table,
                                    const iceberg::TableDefinition& definition,
                                    const conflict::Change& change, int64_t base_version,
                                    conflict::ConcurrentCommit& concurrent) {
  if (change.is_rewrite() || concurrent.is_rewrite() ||
      !(change.adds_data() || concurrent.adds_data())) {
    return absl::OkStatus();
  }
  conflict::DeleteSet deletes(definition);
  std::set<std::string> partitions;
  for (const DataFile& file : concurrent.added) {
    if (file.is_data() || !file.target().empty()) continue;
    deletes.Add(file);
    if (conflict::IsGlobal(file, definition)) partitions = change.target_partitions;
    if (change.target_partitions.contains(PartitionKey(file))) {
      partitions.insert(PartitionKey(file));
    }
  }
  const size_t limit = concurrent.affected_targets.size() + kMaxFilesNamed;
  for (const std::string& partition : partitions) {
    RETURN_IF_ERROR(
        file_index::InPartition(table, partition, true, base_version, [&](DataFile file) {
          if (!deletes.ApplyingTo(file).empty()) {
            concurrent.affected_targets.push_back(std::move(file));
          }
          return concurrent.affected_targets.size() < limit;
        }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const conflict::ConcurrentCommit>> ConcurrentCommits::Read(
    const TableState& table, int64_t version, absl::string_view delta,
    const conflict::Change& change, int64_t base_version,
    const conflict::ConflictChecker& checker) {
  ASSIGN_OR_RETURN(auto parsed, Parse(table, version, delta));
  const auto has_target = [](const DataFile& file) { return !file.target().empty(); };
  if (change.target_partitions.empty() && std::ranges::none_of(parsed->added, has_target)) {
    return parsed;
  }

  auto concurrent = std::make_shared<conflict::ConcurrentCommit>(*parsed);
  for (const DataFile& file : concurrent->added) {
    if (!has_target(file)) continue;
    ASSIGN_OR_RETURN(std::optional<DataFile> target,
                     file_index::Find(table, {std::string(file.target())}, version));
    if (target) concurrent->targets.push_back(*std::move(target));
  }
  if (change.target_partitions.empty()) return concurrent;
  RETURN_IF_ERROR(FindTouchedByName(table, change, base_version, *concurrent));
  const auto& verdict = checker.verdict();
  if (verdict && verdict->rule <= conflict::Rule::kReadFileDeletedFrom) return concurrent;
  RETURN_IF_ERROR(
      FindTouchedByPartition(table, checker.table(), change, base_version, *concurrent));
  return concurrent;
}

absl::StatusOr<std::shared_ptr<const conflict::ConcurrentCommit>> ConcurrentCommits::Parse(
    const TableState& table, int64_t version, absl::string_view delta) {
  const bool is_kept =
      table.version() - version < kRecentVersions && delta.size() <= kLargestKeptDelta;
  const std::array<size_t, 2> words = {absl::HashOf(table.uuid()), static_cast<size_t>(version)};
  const absl::string_view key(reinterpret_cast<const char*>(words.data()), sizeof(words));
  std::shared_ptr<const Parsed> parsed = is_kept ? recent_.Find(key) : nullptr;
  if (parsed == nullptr || parsed->delta != delta) {
    records::Delta record;
    if (!record.ParseFromArray(delta.data(), static_cast<int>(delta.size()))) {
      return DamagedRow(table.keys().Deltas().At(version));
    }
    conflict::ConcurrentCommit commit{.version = version, .operation = record.operation()};
    ASSIGN_OR_RETURN(commit.added, FromRecords(record.added()));
    ASSIGN_OR_RETURN(commit.removed, FromRecords(record.removed()));
    if (!is_kept) return std::make_shared<const conflict::ConcurrentCommit>(std::move(commit));
    parsed = recent_.Insert(std::string(key), {std::string(delta), std::move(commit)},
                            kBytesPerKeptDelta + (kBytesPerDeltaByte * delta.size()));
  }
  return std::shared_ptr<const conflict::ConcurrentCommit>(parsed, &parsed->commit);
}

}  // namespace firn::catalog
