#include "server/catalog/commit/pointer/pointer_move.h"

#include <algorithm>

#include "common/iceberg/metadata/metadata_json.h"
#include "common/util/text.h"
#include "server/base/limits.h"
#include "server/catalog/expiry/expiry.h"
#include "server/catalog/expiry/expiry_plan.h"
#include "server/catalog/request/engine_stream_ids.h"
#include "server/catalog/state/definitions.h"
#include "server/catalog/state/versions.h"

namespace firn::catalog {
namespace {

bool IsSame(const records::SnapshotFiles& a, const records::SnapshotFiles& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

// The snapshots that `main` has gained since `before`, newest first. None after a rollback.
std::vector<const iceberg::Snapshot*> Gained(const records::SnapshotFiles& before,
                                             const iceberg::TableMetadata& after) {
  const bool had_snapshot = before.ByteSizeLong() > 0;
  return after
      .SnapshotsBetween(had_snapshot ? std::optional(before.snapshot_id()) : std::nullopt,
                        after.current_snapshot())
      .value_or(std::vector<const iceberg::Snapshot*>());
}

// The branches and tags other than `main` that differ, each with its snapshot before, or zero.
std::map<std::string, int64_t> MovedRefs(const iceberg::TableMetadata& before,
                                         const iceberg::TableMetadata& after) {
  std::map<std::string, int64_t> moved;
  for (const auto& [name, ref] : before.refs) {
    const auto now = after.refs.find(name);
    if (now == after.refs.end() || now->second.snapshot_id != ref.snapshot_id) {
      moved[name] = ref.snapshot_id;
    }
  }
  for (const auto& [name, ref] : after.refs) {
    if (!before.refs.contains(name)) moved[name] = 0;
  }
  moved.erase(iceberg::kMainBranch);
  return moved;
}

// The first branch other than `main` that is at a snapshot which `before` lacks. Empty if none is.
std::string BranchWrittenTo(const iceberg::TableMetadata& before,
                            const iceberg::TableMetadata& after,
                            const std::map<std::string, int64_t>& moved_refs) {
  for (const auto& [name, ref] : after.refs) {
    if (!ref.is_tag && moved_refs.contains(name) &&
        before.FindSnapshot(ref.snapshot_id) == nullptr) {
      return Abbreviate(Printable(name), limits::kMaxIdBytes);
    }
  }
  return "";
}

}  // namespace

v1::Operation OperationOf(const iceberg::Snapshot* snapshot) {
  if (snapshot->operation() == "append") return v1::OPERATION_APPEND;
  if (snapshot->operation() == "delete") return v1::OPERATION_DELETE;
  if (snapshot->operation() == "replace") return v1::OPERATION_REWRITE;
  return v1::OPERATION_OVERWRITE;
}

PointerMove::PointerMove(MetadataFile file, const iceberg::TableMetadata* before,
                         PointerEffect effect, v1::CommitInfo info, std::string digest,
                         absl::Time trusted_now)
    : file_(std::move(file)),
      effect_(std::move(effect)),
      info_(std::move(info)),
      digest_(std::move(digest)),
      expiry_due_(NextExpiry(*file_.metadata, trusted_now)) {
  if (before != nullptr) {
    moved_refs_ = MovedRefs(*before, *file_.metadata);
    if (effect_.operation == v1::OPERATION_METADATA) {
      info_.set_branch(BranchWrittenTo(*before, *file_.metadata, moved_refs_));
    }
  }
  definition_.set_json(StoredJson(file_.metadata->definition));
}

v1::Operation Classify(const records::SnapshotFiles& before, const iceberg::TableMetadata& after) {
  if (IsSame(before, ManifestSourceOf(after.current_snapshot()))) return v1::OPERATION_METADATA;
  const std::vector<const iceberg::Snapshot*> gained = Gained(before, after);
  if (gained.empty()) return v1::OPERATION_ROLLBACK;
  const v1::Operation newest = OperationOf(gained.front());
  const bool alike = std::ranges::count(gained, newest, OperationOf) == std::ssize(gained);
  return alike ? newest : v1::OPERATION_OVERWRITE;
}

absl::Status PointerMove::Apply(TableEdit& table, absl::Time now) const {
  const auto& [operation, full_indexing, ownership_changes] = effect_;
  records::Head& head = table.mutable_head();
  FIRN_CHECK(head.published_version() == head.version());
  const iceberg::TableMetadata& metadata = *file_.metadata;
  const iceberg::Snapshot* main = metadata.current_snapshot();

  records::LogEntry entry;
  *entry.mutable_info() = info_;
  entry.mutable_info()->set_operation(operation);
  if (main != nullptr && operation != v1::OPERATION_METADATA) {
    entry.mutable_info()->set_snapshot_id(main->id);
  }
  if (operation <= v1::OPERATION_REWRITE) {
    for (const iceberg::Snapshot* gained : Gained(head.published_main(), metadata)) {
      for (std::string& id : EngineStreamIds(gained->summary)) {
        entry.add_engine_stream_ids(std::move(id));
      }
    }
  }
  records::LogEntry::Pointer& pointer = *entry.mutable_pointer();
  pointer.set_metadata_location(file_.location);
  *pointer.mutable_main_before() = head.published_main();
  *pointer.mutable_main_after() = ManifestSourceOf(main);
  pointer.set_needs_full_indexing(full_indexing);
  const bool upgrades = head.format_version() < 3 && metadata.definition.format_version >= 3;
  // After an upgrade to format 3, the indexer must work out the row ids of older rows.
  const bool renumbers = (main != nullptr && upgrades) ||
                         (head.unnumbered_rows() > 0 && metadata.next_row_id > head.next_row_id());
  const bool nothing_to_index = !full_indexing && !renumbers &&
                                head.indexed_version() == head.version() &&
                                IsSame(pointer.main_before(), pointer.main_after());

  RETURN_IF_ERROR(ownership_changes.Apply(table));
  RETURN_IF_ERROR(StoreDefinition(table));
  head.set_metadata_location(file_.location);
  *head.mutable_published_main() = pointer.main_after();
  head.set_main_sequence_number(main != nullptr ? main->sequence_number : 0);
  const bool takes_number = metadata.last_sequence_number > head.last_sequence_number();
  // Never hand out a sequence number or row id twice, even if the pointer goes back to an old file.
  head.set_last_sequence_number(
      std::max(head.last_sequence_number(), metadata.last_sequence_number));
  head.set_next_row_id(std::max(head.next_row_id(), metadata.next_row_id));
  entry.set_next_row_id(head.next_row_id());
  // Keep the earlier due time, or a steady flow of commits would put the expiry off for ever.
  head.set_expiry_due_micros(DueMicros(std::min(DueTime(head.expiry_due_micros()), expiry_due_)));
  table.Append(std::move(entry), digest_, now);
  head.set_published_version(head.version());
  head.set_last_pointer_version(head.version());
  if (operation == v1::OPERATION_ROLLBACK) head.set_last_rollback_version(head.version());
  if (nothing_to_index) head.set_indexed_version(head.version());

  records::Publication publication;
  publication.set_snapshot_id(head.published_main().snapshot_id());
  publication.set_metadata_location(file_.location);
  publication.mutable_moved_refs()->insert(moved_refs_.begin(), moved_refs_.end());
  publication.set_took_sequence_number(takes_number);
  table.transaction().Put(table.keys().Publications().At(head.version()), publication);
  return absl::OkStatus();
}

// Stores the schemas, specs and properties of the new file, if they have changed.
absl::Status PointerMove::StoreDefinition(TableEdit& table) const {
  records::Head& head = table.mutable_head();
  const keys::Series definitions = table.keys().Definitions();
  ASSIGN_OR_RETURN(
      const auto current,
      FindRow<records::Definition>(table.reader(), definitions.At(head.definition_version())));
  if (current && current->json() == definition_.json()) return absl::OkStatus();
  const iceberg::TableDefinition& definition = file_.metadata->definition;
  head.set_definition_version(VersionAfter(head, head.version()));
  head.set_format_version(definition.format_version);
  if (definition.specs.size() > 1 || definition.default_spec_id != 0) {
    head.set_has_had_several_specs(true);
  }
  table.transaction().Put(definitions.At(head.definition_version()), definition_);
  return absl::OkStatus();
}

}  // namespace firn::catalog
