#include "server/catalog/recovery/newer_commits.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "common/iceberg/metadata/metadata_json.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "common/wire/names.h"
#include "server/base/log.h"
#include "server/catalog/metadata/manifests.h"
#include "server/catalog/recovery/newest_metadata.h"
#include "server/catalog/request/paths.h"
#include "server/catalog/state/rows.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

using iceberg::Snapshot;
using iceberg::TableMetadata;
using warehouse::ListedFile;

// How far the warehouse's clock, which dates its files, may be behind the server's.
constexpr absl::Duration kClockSlack = absl::Hours(1);
// How many of the table's pointers from before the fork are read from history. A refused commit may
// have left a metadata file that builds on one of them.
constexpr int kEarlierPointers = 10'000;

absl::StatusOr<std::vector<ListedFile>> ListMetadataFiles(Context& context,
                                                          const std::string& uuid) {
  ASSIGN_OR_RETURN(const TableState table, TableState::Open(context.store, uuid));
  ASSIGN_OR_RETURN(const Definition definition, context.definitions.Newest(table));
  const std::set<std::string> folders = {
      MetadataFolder(context.warehouse, *definition),
      absl::StrCat(absl::StripSuffix(definition->location, "/"), "/metadata/")};
  std::vector<ListedFile> files;
  for (const std::string& folder : folders) {
    const absl::Status listed =
        context.warehouse.List(absl::StripSuffix(folder, "/"), [&](ListedFile file) {
          if (LooksLikeMetadataFile(file.location)) files.push_back(std::move(file));
          return absl::OkStatus();
        });
    // A folder that is no longer allowed has nothing that this server could adopt.
    if (!absl::IsInvalidArgument(listed)) RETURN_IF_ERROR(listed);
  }
  return files;
}

// Tells another catalog's metadata files from those that this one has used, and from those that a
// refused commit or an interrupted publish has left.
class Comparison {
 public:
  Comparison(Context& context, TableState table)
      : context_(context),
        table_(std::move(table)),
        head_(table_.head()),
        is_restored_(head_.has_fork() && !head_.fork().was_searched()) {}

  absl::StatusOr<std::optional<NewerCommits>> Run(std::vector<ListedFile> files) {
    RETURN_IF_ERROR(ReadOwnState());
    absl::Time earliest = absl::FromUnixMicros(since_.time_micros());
    for (const ListedFile& file : files) {
      if (HaveSameFileName(file.location, since_.metadata_location())) {
        earliest = std::min(earliest, file.modified);
      }
    }
    const auto is_ruled_out = [&](const ListedFile& file) {
      return IsOwn(file.location) ||
             (file.modified < earliest - kClockSlack && !IsRecordedInFork(file.location));
    };
    std::erase_if(files, is_ruled_out);
    if (files.empty()) return std::nullopt;
    RETURN_IF_ERROR(ReadPastPointers());
    std::erase_if(files, is_ruled_out);

    TableFileIO own = context_.WarehouseFor(head_.uuid());
    ASSIGN_OR_RETURN(
        const NewestMetadataFiles newest_files,
        FindNewestMetadata(own, std::move(files), std::bind_front(&Comparison::IsNewer, this)));
    const auto newest = newest_files.by_uuid.find(head_.uuid());
    if (newest == newest_files.by_uuid.end() || newest->second.is_view) return std::nullopt;
    ASSIGN_OR_RETURN(MetadataFile file,
                     context_.metadata_files.Read(newest->second.metadata_location, head_.uuid()));
    return Report(std::move(file));
  }

 private:
  static bool HaveSameFileName(absl::string_view a, absl::string_view b) {
    return FileNameOf(a) == FileNameOf(b);
  }
  bool IsOwn(absl::string_view location) const { return own_names_.contains(FileNameOf(location)); }
  bool IsRecordedInFork(absl::string_view location) const {
    return HaveSameFileName(location, head_.fork().newer_metadata_location());
  }
  bool HasVersion(int64_t version) const {
    return version > 0 && version <= head_.version() && !IsSkipped(head_, version);
  }
  bool HasSnapshot(const Snapshot& snapshot) const {
    const Snapshot* own = current_->FindSnapshot(snapshot.id);
    return own != nullptr && own->manifest_list == snapshot.manifest_list;
  }

  absl::Status ReadOwnState() {
    absl::StatusOr<MetadataFile> file = context_.metadata_files.Load(head_);
    if (!file.ok()) file = context_.metadata_files.Read(head_.metadata_location(), head_.uuid());
    // A missing metadata file is no error: the other catalog may have deleted it.
    RETURN_IF_ERROR(UnlessLost(file.status()));
    current_ = file.ok() ? file->metadata : std::make_shared<const TableMetadata>();
    own_names_.emplace(FileNameOf(head_.metadata_location()));
    for (const auto& entry : current_->metadata_log) own_names_.emplace(FileNameOf(entry.file));

    since_ = head_.fork();
    if (!is_restored_) {
      since_.set_version(head_.published_version());
      since_.set_metadata_location(head_.metadata_location());
      since_.set_time_micros(head_.last_commit_micros());
      if (file.ok() && current_->last_updated_ms < since_.time_micros() / 1000) {
        since_.set_time_micros(std::max<int64_t>(current_->last_updated_ms, 0) * 1000);
      }
    }
    ASSIGN_OR_RETURN(definition_, context_.definitions.At(table_, since_.version()));
    return absl::OkStatus();
  }

  absl::Status ReadPastPointers() {
    int earlier = 0;
    return ScanRows<records::Publication>(
        table_.reader(), table_.keys().Publications().All(),
        [&](absl::string_view key, const records::Publication& publication) {
          own_names_.emplace(FileNameOf(publication.metadata_location()));
          return keys::Series::VersionOf(key) >= since_.version() || ++earlier < kEarlierPointers;
        },
        store::Order::kDescending);
  }

  bool IsNewer(const std::string& location, const TableMetadata& file) const {
    if (file.definition.uuid != head_.uuid() || file.metadata_log.empty()) return false;
    if (file.last_updated_ms <= head_.discarded_until_ms()) return false;
    if (IsRecordedInFork(location)) return true;
    if (file.last_updated_ms < since_.time_micros() / 1000 &&
        !HasInLog(file, since_.metadata_location())) {
      return false;
    }
    if (OnlyPublishes(file)) return false;
    // The file's parent was once a pointer. If it was never this catalog's, it was another
    // catalog's.
    const std::string& parent = file.metadata_log.back().file;
    if (!IsOwn(parent)) return true;
    if (is_restored_) return HaveSameFileName(parent, since_.metadata_location());
    // If there was no restore, an engine's file directly on top of one of this catalog's pointers
    // is a commit that did not land. Only a snapshot that Firn published, with a version unknown
    // here, is newer.
    const Snapshot* main = file.current_snapshot();
    const int64_t version = LastVersionIn(main);
    return version > 0 && !HasVersion(version) && !HasSnapshot(*main);
  }

  // Whether the file only publishes commits that this catalog has too.
  bool OnlyPublishes(const TableMetadata& file) const {
    const Snapshot* main = file.current_snapshot();
    const auto is_known = [&](const auto& ref) {
      const auto own = current_->refs.find(ref.first);
      return ref.first == iceberg::kMainBranch ||
             (own != current_->refs.end() && own->second == ref.second);
    };
    return HasVersion(LastVersionIn(main)) && !HasSnapshot(*main) &&
           main == file.snapshots.back().get() && std::ranges::all_of(file.refs, is_known) &&
           StoredJson(file.definition) == ToJson(*definition_);
  }

  // Whether the file includes every commit of this catalog, so that adopting it undoes nothing.
  absl::StatusOr<bool> HasAllOwnCommits(const TableMetadata& file) const {
    const records::Fork& fork = head_.has_fork() ? head_.fork() : since_;
    if (!HasInLog(file, fork.metadata_location())) {
      // The metadata log of a busy table may be too short to reach back to the fork.
      const Snapshot* main = current_->current_snapshot();
      const bool shares_main = main != nullptr && file.FindSnapshot(main->id) != nullptr;
      const bool is_log_truncated =
          file.metadata_log.front().timestamp_ms >= fork.time_micros() / 1000;
      if (!is_log_truncated || !(head_.has_fork() || shares_main)) return false;
    }
    if (head_.oldest_version() > VersionAfter(head_, fork.version())) return false;
    bool has_only_republished = true;
    RETURN_IF_ERROR(ScanRows<records::LogEntry>(
        table_.reader(), table_.keys().Log().Between(fork.version() + 1, head_.version()),
        [&](absl::string_view, const records::LogEntry& entry) {
          // Only `firn check --republish` can commit a rewrite of no files.
          const v1::CommitInfo& info = entry.info();
          has_only_republished = !entry.has_pointer() &&
                                 info.operation() == v1::OPERATION_REWRITE &&
                                 info.added_files() + info.removed_files() == 0;
          return has_only_republished;
        }));
    return has_only_republished;
  }

  absl::StatusOr<std::optional<NewerCommits>> Report(MetadataFile file) const {
    const TableMetadata& metadata = *file.metadata;
    const int64_t snapshots = std::ranges::count_if(metadata.snapshots, [&](const auto& each) {
      return !HasSnapshot(*each) && !HasVersion(LastVersionIn(each.get()));
    });
    NewerCommits newer;
    newer.description = absl::StrCat(
        "The warehouse has newer commits of ", wire::ToString(head_.name()),
        " that the catalog lacks, with ", Count(snapshots, "snapshot"), ", up to ",
        absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMillis(metadata.last_updated_ms),
                         absl::UTCTimeZone()),
        " UTC, in ", Printable(file.location), ".");
    ASSIGN_OR_RETURN(const bool covers, HasAllOwnCommits(metadata));
    if (covers) {
      newer.remedy =
          "Take them back with firn check --adopt-newer, or give them up with --discard-newer.";
    } else {
      newer.obstacle = "the table has commits that they lack, which would be undone";
      newer.remedy =
          "The table has other commits by now, so they cannot be adopted. Read the rows that you "
          "need from that file, and then give them up with firn check --discard-newer.";
    }
    newer.file = std::move(file);
    return newer;
  }

  Context& context_;
  const TableState table_;
  const records::Head& head_;
  const bool is_restored_;
  Metadata current_;
  // Only metadata written after this state can be newer. `definition_` is the definition at that
  // state.
  records::Fork since_;
  Definition definition_;
  absl::flat_hash_set<std::string> own_names_;
};

}  // namespace

absl::StatusOr<std::optional<NewerCommits>> FindNewerCommits(Context& context,
                                                             const std::string& uuid) {
  ASSIGN_OR_RETURN(std::vector<ListedFile> files, ListMetadataFiles(context, uuid));
  // The table is read after the listing, so that it knows whatever was committed meanwhile.
  ASSIGN_OR_RETURN(TableState table, TableState::Open(context.store, uuid));
  return Comparison(context, std::move(table)).Run(std::move(files));
}

absl::Status CheckNoNewerCommits(Context& context, const std::string& uuid) {
  ASSIGN_OR_RETURN(const std::optional<NewerCommits> newer, FindNewerCommits(context, uuid));
  if (!newer) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("nothing is deleted. ", newer->description, " ", newer->remedy));
}

absl::Status ReviewFork(Context& context, const std::string& uuid) {
  ASSIGN_OR_RETURN(const TableState table, TableState::Open(context.store, uuid));
  if (!table.head().has_fork()) return absl::OkStatus();
  const records::Fork& fork = table.head().fork();
  ASSIGN_OR_RETURN(const std::optional<NewerCommits> newer, FindNewerCommits(context, uuid));
  if (newer && fork.was_searched() && fork.newer_metadata_location() == newer->file.location) {
    return absl::OkStatus();
  }
  if (newer) log::Warning(newer->description, " ", newer->remedy);
  return context.Edit(uuid, [&](TableEdit& edit) {
    records::Head& head = edit.mutable_head();
    if (head.fork().SerializeAsString() != fork.SerializeAsString()) return Stale();
    if (newer) {
      head.mutable_fork()->set_was_searched(true);
      head.mutable_fork()->set_newer_metadata_location(newer->file.location);
    } else {
      head.clear_fork();
    }
    return absl::OkStatus();
  });
}

}  // namespace firn::catalog
