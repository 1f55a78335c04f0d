#include "server/catalog/commit/reconcile/deleted_rows.h"

#include <algorithm>
#include <set>

#include "server/base/limits.h"

namespace firn::catalog {

using conflict::ConcurrentCommit;
using iceberg::DataFile;
using iceberg::Positions;

DeletedRows::DeletedRows(conflict::Change change, DeleteFileIO& io, bool checks_overlap)
    : change_(std::move(change)), io_(&io), checks_overlap_(checks_overlap) {
  change_.is_reconciled = true;
  std::map<std::string, const DataFile*> named;
  for (const DataFile& data : change_.targets) named[data.path] = &data;
  std::erase_if(change_.added, [&](const DataFile& file) {
    const auto data = named.find(file.referenced_data_file);
    if (!file.is_deletion_vector() || data == named.end()) return false;
    targets_[data->first] = {.data = *data->second, .sent = file};
    return true;
  });
  // The vector of a removed data file goes with it, whichever that is by then.
  std::set<std::string> removed;
  for (const DataFile& file : change_.removed) removed.insert(file.path);
  std::erase_if(change_.removed, [&](const DataFile& file) {
    if (!file.is_deletion_vector()) return false;
    const auto target = targets_.find(file.referenced_data_file);
    if (target == targets_.end()) return removed.contains(file.referenced_data_file);
    target->second.base = target->second.current = file;
    return true;
  });
}

bool DeletedRows::Note(const ConcurrentCommit& commit) {
  const size_t count = targets_.size();
  for (const DataFile& file : commit.removed) {
    if (file.is_data()) {
      // A waiver has let the commit drop the file, so its rows need no deleting.
      targets_.erase(file.path);
    } else if (const auto target = targets_.find(file.referenced_data_file);
               file.is_deletion_vector() && target != targets_.end()) {
      target->second.current.reset();
    }
  }
  for (const DataFile& file : commit.added) {
    const auto target = targets_.find(file.referenced_data_file);
    if (!file.is_deletion_vector() || target == targets_.end()) continue;
    target->second.current = file;
    target->second.later.emplace_back(commit.version, file);
  }
  if (targets_.size() == count) return false;
  ListTargets();
  return true;
}

bool DeletedRows::IsMovedBy(const ConcurrentCommit& rewrite) const {
  std::set<absl::string_view> removed;
  for (const DataFile& file : change_.removed) removed.insert(file.path);
  return std::ranges::any_of(rewrite.removed, [&](const DataFile& file) {
    return file.is_data() && (targets_.contains(file.path) || removed.contains(file.path));
  });
}

absl::StatusOr<bool> DeletedRows::Follow(const ConcurrentCommit& rewrite,
                                         const conflict::RowMap& map) {
  std::set<std::string> inputs;
  std::set<iceberg::FileId> removed;
  std::vector<const Target*> targets;
  for (const DataFile& file : rewrite.removed) {
    removed.insert(file.id());
    if (!file.is_data()) continue;
    inputs.insert(file.path);
    if (targets_.contains(file.path)) targets.push_back(&targets_.at(file.path));
  }
  RETURN_IF_ERROR(Prefetch(targets));
  for (const Target* target : targets) {
    ASSIGN_OR_RETURN(const Positions own, OwnPositions(*target));
    conflict::RowMap::ByOutput moved;
    if (overlap_ || !map.Move(target->data.path, own, moved)) return false;
    Receive(moved,
            target->sent ? target->sent->row_bounds : target->moved_bounds.value_or(RowBounds()),
            rewrite);
    targets_.erase(std::string(target->data.path));
  }

  for (const DataFile& file : change_.removed) {
    if (!file.is_data() || !inputs.contains(file.path)) continue;
    RETURN_IF_ERROR(MoveWhole(file, rewrite, map));
  }
  std::erase_if(change_.removed, [&](const DataFile& file) {
    return removed.contains(file.id()) &&
           (file.is_data() || inputs.contains(std::string(file.target())));
  });
  Note(rewrite);
  ListTargets();
  return true;
}

// To remove an input is to delete the copies of the rows that it had left.
absl::Status DeletedRows::MoveWhole(const DataFile& input, const ConcurrentCommit& rewrite,
                                    const conflict::RowMap& map) {
  conflict::RowMap::ByOutput moved;
  conflict::RowMap::ByOutput deleted_before;
  map.MoveAll(input.path, moved);
  for (const DataFile& vector : rewrite.removed) {
    if (!vector.is_deletion_vector() || vector.target() != input.path) continue;
    ASSIGN_OR_RETURN(const Positions* deleted, io_->Read(vector));
    map.Move(input.path, *deleted, deleted_before);
  }
  for (const auto& [output, positions] : deleted_before) moved[output].Remove(positions);
  Receive(moved, {input.columns}, rewrite);
  // The change has copied rows that do not match its predicate.
  if (change_.adds_data()) change_.waivers.unmatched_deletes = false;
  return absl::OkStatus();
}

void DeletedRows::Receive(const conflict::RowMap::ByOutput& moved, const RowBounds& bounds,
                          const ConcurrentCommit& rewrite) {
  for (const auto& [path, positions] : moved) {
    if (positions.size() == 0) continue;
    Target& target = targets_[path];
    if (target.data.path.empty()) {
      target.data = *std::ranges::find(rewrite.added, path, &DataFile::path);
    }
    target.moved.Add(positions);
    if (!target.moved_bounds) continue;
    std::ranges::copy(bounds, std::back_inserter(*target.moved_bounds));
    if (bounds.empty() || target.moved_bounds->size() > limits::kMaxRowBounds) {
      target.moved_bounds.reset();
    }
  }
}

void DeletedRows::ListTargets() {
  change_.targets.clear();
  for (const auto& [path, target] : targets_) change_.targets.push_back(target.data);
}

absl::Status DeletedRows::Prefetch(const std::vector<const Target*>& targets) const {
  std::vector<DataFile> vectors;
  for (const Target* target : targets) {
    for (const std::optional<DataFile>& vector : {target->sent, target->base, target->current}) {
      if (vector) vectors.push_back(*vector);
    }
  }
  return io_->Prefetch(vectors);
}

absl::StatusOr<Positions> DeletedRows::OwnPositions(const Target& target) {
  Positions own = target.moved;
  if (target.sent) {
    ASSIGN_OR_RETURN(const Positions* sent, io_->Read(*target.sent));
    own = *sent;
  }
  if (target.base) {
    ASSIGN_OR_RETURN(const Positions* base, io_->Read(*target.base));
    own.Remove(*base);
  }
  if (!target.current || target.later.empty() || !checks_overlap_) return own;
  ASSIGN_OR_RETURN(const Positions* current, io_->Read(*target.current));
  if (!current->Overlaps(own)) return own;

  // Each vector includes the one before, so bisection finds the first with such a row.
  const auto winner = std::partition_point(
      target.later.begin(), std::prev(target.later.end()), [&](const auto& later) {
        const absl::StatusOr<const Positions*> positions = io_->Read(later.second);
        return !positions.ok() || !(*positions)->Overlaps(own);
      });
  if (!overlap_ || winner->first < overlap_->winner) {
    overlap_ = {conflict::Rule::kSecondVector,
                winner->first,
                "deleted or updated a row that this commit also changes",
                {target.data.path}};
  }
  return own;
}

absl::StatusOr<std::optional<conflict::Change>> DeletedRows::Finish() {
  std::vector<const Target*> changed;
  for (const auto& [path, target] : targets_) {
    if (target.current) change_.removed.push_back(*target.current);
    if (target.sent && target.current == target.base) {
      change_.added.push_back(*target.sent);
    } else {
      changed.push_back(&target);
    }
  }
  RETURN_IF_ERROR(Prefetch(changed));
  std::vector<Positions> own;
  for (const Target* target : changed) {
    ASSIGN_OR_RETURN(own.emplace_back(), OwnPositions(*target));
  }
  if (overlap_) return std::nullopt;

  for (size_t i = 0; i < changed.size(); ++i) {
    const Target& target = *changed[i];
    for (const std::optional<DataFile>& vector : {target.sent, target.current}) {
      if (!vector) continue;
      ASSIGN_OR_RETURN(const Positions* positions, io_->Read(*vector));
      own[i].Add(*positions);
    }
    ASSIGN_OR_RETURN(DataFile joined, io_->Write(target.data, own[i]));
    joined.sequence_number = conflict::kUnnumbered;
    joined.row_bounds =
        target.sent ? target.sent->row_bounds : target.moved_bounds.value_or(RowBounds());
    change_.added.push_back(std::move(joined));
  }
  change_.is_reconciled = false;
  return std::move(change_);
}

}  // namespace firn::catalog
