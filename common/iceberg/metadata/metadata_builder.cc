#include "common/iceberg/metadata/metadata_builder.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "common/iceberg/encoding/error_type.h"
#include "common/iceberg/metadata/partition_ids.h"
#include "common/iceberg/metadata/race.h"
#include "common/iceberg/schema/evolution.h"
#include "common/iceberg/schema/ids.h"
#include "common/util/arithmetic.h"
#include "common/util/status.h"
#include "common/util/text.h"

namespace firn::iceberg {
namespace {

constexpr int64_t kDefaultMetadataLogLength = 100;

// Backdates log entries until the last is no later than `now_ms`, and each other is at least
// `gap_ms` before the next. Moving the later entries forward instead would hide a commit from a
// read as of now, and would let one wrong time shift all the entries after it.
template <typename Entry>
void BackdateIntoOrder(std::vector<Entry>& log, int64_t now_ms, int64_t gap_ms) {
  int64_t latest = now_ms;
  for (auto entry = log.rbegin(); entry != log.rend(); ++entry) {
    entry->timestamp_ms = std::min(entry->timestamp_ms, latest);
    latest = SaturatingAdd(entry->timestamp_ms, -gap_ms);
  }
}

// Returns the id of the spec or sort order in `items` that equals `item`. If there is none, adds
// `item` with `new_id`.
template <typename T>
int32_t FindOrAdd(std::vector<T>& items, T item, int32_t new_id) {
  const auto equal = std::ranges::find(items, item.fields, &T::fields);
  if (equal != items.end()) return equal->id;
  item.id = new_id;
  return items.emplace_back(std::move(item)).id;
}

absl::Status AbortedOrInvalid(bool may_be_a_race, absl::string_view message) {
  return may_be_a_race ? absl::AbortedError(message) : absl::InvalidArgumentError(message);
}

template <typename T>
absl::Status CheckNotInUse(const std::vector<T>& items, const std::vector<int32_t>& ids,
                           int32_t in_use, const char* what) {
  if (std::ranges::count(ids, in_use) == 0) return absl::OkStatus();
  const bool another_was_in_use = items.size() > 1;
  return AbortedOrInvalid(another_was_in_use,
                          absl::StrCat("Cannot remove the ", what, ", ", in_use));
}

template <typename SpecOrOrder>
absl::Status CheckNoSourceWasDropped(const SpecOrOrder& added, const TableDefinition& table) {
  if (table.schemas.empty()) return Invalid("a schema must come first");
  for (const auto& field : added.fields) {
    if (field.transform.kind() != Transform::Kind::kVoid && field.source_id > 0 &&
        field.source_id <= table.last_column_id &&
        table.schema().Find(field.source_id) == nullptr) {
      return absl::AbortedError(
          absl::StrCat("source column ", field.source_id, " has been dropped"));
    }
  }
  return absl::OkStatus();
}

// Whether `schema` is the only schema that has the source column of some partition field. Without
// it the field's type would be unknown, and its manifests could not be rewritten.
bool IsLastWithPartitionSource(const Schema& schema, const TableDefinition& table) {
  const auto only_here = [&](const PartitionField& field) {
    const auto knows = [&](const Schema& each) { return each.Find(field.source_id) != nullptr; };
    return knows(schema) && std::ranges::count_if(table.schemas, knows) == 1;
  };
  return std::ranges::any_of(table.specs, [&](const PartitionSpec& spec) {
    return std::ranges::any_of(spec.fields, only_here);
  });
}

}  // namespace

bool IsReservedProperty(absl::string_view key) {
  static constexpr std::array<absl::string_view, 9> kReserved = {
      "format-version",           "uuid",
      "snapshot-count",           "current-snapshot-id",
      "current-snapshot-summary", "current-snapshot-timestamp-ms",
      "current-schema",           "default-partition-spec",
      "default-sort-order"};
  return std::ranges::find(kReserved, key) != kReserved.end();
}

MetadataBuilder::MetadataBuilder(TableMetadata base, std::string base_location, int64_t now_ms)
    : table_(std::move(base)),
      base_schemas_(table_.definition.schemas),
      base_location_(std::move(base_location)),
      now_ms_(now_ms) {}

absl::Status MetadataBuilder::UpgradeFormat(int format_version) {
  int& current = table_.definition.format_version;
  if (format_version < current) {
    return Invalid("cannot go back from format ", current, " to ", format_version);
  }
  if (format_version > kMaxFormatVersion) {
    return Invalid("format version ", format_version, " is not supported");
  }
  current = format_version;
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetLocation(absl::string_view location) {
  if (location.empty()) return Invalid("'location' is empty");
  table_.definition.location = std::string(absl::StripSuffix(location, "/"));
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetProperty(const std::string& key, const std::string& value) {
  if (IsReservedProperty(key)) return Invalid("property ", Quoted(key), " is reserved");
  table_.definition.properties[key] = value;
  return absl::OkStatus();
}

void MetadataBuilder::RemoveProperty(const std::string& key) {
  table_.definition.properties.erase(key);
}

void MetadataBuilder::AddSchema(const Schema& schema) {
  TableDefinition& table = table_.definition;
  last_added_schema_ = FindOrAdd(table.schemas, schema);
  table.last_column_id = std::max(table.last_column_id, schema.highest_field_id());
}

absl::Status MetadataBuilder::AddSpec(PartitionSpec spec) {
  TableDefinition& table = table_.definition;
  RETURN_IF_ERROR(CheckNoSourceWasDropped(spec, table));
  if (const PartitionSpec* equal = FindEqualSpec(table, spec)) {
    last_added_spec_ = equal->id;
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(AcceptFieldIds(spec, table));
  spec.id = NextId(table.specs, &PartitionSpec::id, 0);
  last_added_spec_ = table.specs.emplace_back(std::move(spec)).id;
  return absl::OkStatus();
}

absl::Status MetadataBuilder::AddSortOrder(SortOrder order) {
  TableDefinition& table = table_.definition;
  RETURN_IF_ERROR(CheckNoSourceWasDropped(order, table));
  RETURN_IF_ERROR(order.CheckNew(table.schema()));
  const int32_t new_id = order.fields.empty() ? 0 : NextId(table.sort_orders, &SortOrder::id, 1);
  last_added_sort_order_ = FindOrAdd(table.sort_orders, std::move(order), new_id);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetCurrentSchema(int32_t id) {
  TableDefinition& table = table_.definition;
  ASSIGN_OR_RETURN(table.current_schema_id,
                   Resolve(table.schemas, &Schema::id, id, last_added_schema_, "schema"));
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetDefaultSpec(int32_t id) {
  TableDefinition& table = table_.definition;
  ASSIGN_OR_RETURN(table.default_spec_id, Resolve(table.specs, &PartitionSpec::id, id,
                                                  last_added_spec_, "partition spec"));
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetDefaultSortOrder(int32_t id) {
  TableDefinition& table = table_.definition;
  if (id == 0) FindOrAdd(table.sort_orders, SortOrder(), 0);  // Every table has order 0, unsorted.
  ASSIGN_OR_RETURN(table.default_sort_order_id, Resolve(table.sort_orders, &SortOrder::id, id,
                                                        last_added_sort_order_, "sort order"));
  return absl::OkStatus();
}

void MetadataBuilder::SetSchema(const Schema& schema) {
  AddSchema(schema);
  FIRN_CHECK(SetCurrentSchema(kLastAdded).ok());
}

absl::Status MetadataBuilder::SetPartitionSpec(PartitionSpec spec) {
  TableDefinition& table = table_.definition;
  RETURN_IF_ERROR(ChooseFieldIds(spec, table));
  const int32_t new_id = NextId(table.specs, &PartitionSpec::id, 0);
  table.default_spec_id = FindOrAdd(table.specs, std::move(spec), new_id);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetSortOrder(SortOrder order) {
  // Check first, so that a dropped column is INVALID_ARGUMENT here, not AddSortOrder's ABORTED.
  RETURN_IF_ERROR(order.CheckNew(table_.definition.schema()));
  RETURN_IF_ERROR(AddSortOrder(std::move(order)));
  return SetDefaultSortOrder(kLastAdded);
}

absl::Status MetadataBuilder::RemoveSchemas(const std::vector<int32_t>& ids) {
  TableDefinition& table = table_.definition;
  RETURN_IF_ERROR(CheckNotInUse(table.schemas, ids, table.current_schema_id, "current schema"));
  for (auto schema = table.schemas.begin(); schema != table.schemas.end();) {
    const bool is_removed =
        std::ranges::count(ids, schema->id()) > 0 && !IsLastWithPartitionSource(*schema, table);
    schema = is_removed ? table.schemas.erase(schema) : schema + 1;
  }
  return absl::OkStatus();
}

absl::Status MetadataBuilder::RemoveSpecs(const std::vector<int32_t>& ids) {
  TableDefinition& table = table_.definition;
  RETURN_IF_ERROR(CheckNotInUse(table.specs, ids, table.default_spec_id, "default partition spec"));
  std::erase_if(table.specs,
                [&](const auto& spec) { return std::ranges::count(ids, spec.id) > 0; });
  return absl::OkStatus();
}

absl::Status MetadataBuilder::AddSnapshot(Snapshot snapshot) {
  const TableDefinition& table = table_.definition;
  if (table_.FindSnapshot(snapshot.id) != nullptr) {
    return WithTag(Invalid("Snapshot already exists for id: ", snapshot.id),
                   ErrorType::kIllegalArgument);
  }
  if (snapshot.schema_id && table.FindSchema(*snapshot.schema_id) == nullptr) {
    return absl::AbortedError(absl::StrCat("schema ", *snapshot.schema_id, " has been removed"));
  }
  if (table.format_version > 1 && snapshot.manifest_list.empty()) {
    return Invalid("'manifest-list' is missing");
  }
  if (table.format_version == 1) snapshot.sequence_number = 0;
  RETURN_IF_ERROR(CheckSequenceAndRowIds(snapshot));
  added_snapshots_.push_back(snapshot.id);
  AddUnchecked(std::move(snapshot));
  return absl::OkStatus();
}

absl::Status MetadataBuilder::CheckSequenceAndRowIds(const Snapshot& snapshot) const {
  const int format = table_.definition.format_version;
  // A snapshot without a parent replaces the table's contents. No older delete file can apply to
  // it, so its sequence number need not be the highest.
  if (format > 1 && snapshot.parent_id && snapshot.sequence_number <= table_.last_sequence_number) {
    return Lost(Race::kNumbers,
                absl::StrCat("Cannot add snapshot with sequence number ", snapshot.sequence_number,
                             " older than last sequence number ", table_.last_sequence_number));
  }
  if (format < 3) return absl::OkStatus();
  if (!snapshot.first_row_id || !snapshot.added_rows) {
    // Until some snapshot has row ids, the writer may not have seen the upgrade to format 3, so the
    // error is ABORTED and it can retry.
    const bool has_row_ids = !table_.snapshots.empty() && table_.snapshots.back()->first_row_id;
    return AbortedOrInvalid(!has_row_ids && !table_.metadata_log.empty(),
                            "format 3 requires 'first-row-id' and 'added-rows'");
  }
  if (*snapshot.first_row_id < table_.next_row_id) {
    return Lost(Race::kNumbers,
                absl::StrCat("Cannot add a snapshot, first-row-id is behind table next-row-id: ",
                             *snapshot.first_row_id, " < ", table_.next_row_id));
  }
  return absl::OkStatus();
}

void MetadataBuilder::AppendSnapshot(Snapshot snapshot) {
  MoveMain(snapshot.id, snapshot.timestamp_ms);
  AddUnchecked(std::move(snapshot));
}

void MetadataBuilder::AddUnchecked(Snapshot snapshot) {
  table_.last_sequence_number = std::max(table_.last_sequence_number, snapshot.sequence_number);
  if (table_.definition.format_version >= 3 && snapshot.first_row_id && snapshot.added_rows) {
    table_.next_row_id =
        std::max(table_.next_row_id, SaturatingAdd(*snapshot.first_row_id, *snapshot.added_rows));
  }
  table_.snapshots.push_back(std::make_shared<const Snapshot>(std::move(snapshot)));
}

void MetadataBuilder::RemoveSnapshots(const std::vector<int64_t>& ids) {
  const absl::flat_hash_set<int64_t> removed(ids.begin(), ids.end());
  const auto is_removed = [&](const auto& item) { return removed.contains(item.snapshot_id); };
  std::erase_if(table_.snapshots, [&](const auto& each) { return removed.contains(each->id); });
  std::erase_if(table_.statistics, is_removed);
  std::erase_if(table_.partition_statistics, is_removed);
  // Drop the snapshot log up to the last removed snapshot. With a gap in the log, time travel to a
  // time in the gap would return the snapshot before it.
  std::vector<SnapshotLogEntry>& log = table_.snapshot_log;
  log.erase(log.begin(), std::ranges::find_if(log.rbegin(), log.rend(), is_removed).base());
}

absl::Status MetadataBuilder::SetRef(const std::string& name, SnapshotRef ref) {
  if (name.empty()) return Invalid("a ref needs a name");
  if (name == kMainBranch && ref.is_tag) return Invalid("'main' must be a branch");
  const Snapshot* target = table_.FindSnapshot(ref.snapshot_id);
  if (target == nullptr) {
    return absl::AbortedError(
        absl::StrCat("Cannot set ", Printable(name), " to unknown snapshot: ", ref.snapshot_id));
  }
  if (name == kMainBranch && target != table_.current_snapshot()) {
    // If this commit has already moved `main`, no reader saw that snapshot: drop its log entry.
    if (std::exchange(set_main_, true) && !table_.snapshot_log.empty()) {
      table_.snapshot_log.pop_back();
    }
    // Log the writer's timestamp only if it lies between the last log entry and now.
    const std::vector<SnapshotLogEntry>& log = table_.snapshot_log;
    const bool credible = std::ranges::count(added_snapshots_, target->id) > 0 &&
                          target->timestamp_ms <= now_ms_ &&
                          (log.empty() || target->timestamp_ms > log.back().timestamp_ms);
    MoveMain(target->id, credible ? target->timestamp_ms : now_ms_);
  }
  table_.refs[name] = std::move(ref);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::RollBackTo(int64_t snapshot_id) {
  const Snapshot* target = table_.FindSnapshot(snapshot_id);
  if (target == nullptr) return Invalid("the table has no snapshot ", snapshot_id);
  if (target != table_.current_snapshot()) MoveMain(snapshot_id, now_ms_);
  return absl::OkStatus();
}

absl::Status MetadataBuilder::SetTag(const std::string& name, int64_t snapshot_id) {
  if (name.empty()) return Invalid("a tag needs a name");
  if (table_.FindSnapshot(snapshot_id) == nullptr) {
    return Invalid("the table has no snapshot ", snapshot_id);
  }
  SnapshotRef& ref = table_.refs.try_emplace(name, SnapshotRef{.is_tag = true}).first->second;
  if (!ref.is_tag || name == kMainBranch) return Invalid(Quoted(name), " is a branch");
  ref.snapshot_id = snapshot_id;
  return absl::OkStatus();
}

absl::Status MetadataBuilder::RemoveTag(const std::string& name) {
  const auto ref = table_.refs.find(name);
  if (ref == table_.refs.end() || !ref->second.is_tag) {
    return Invalid("the table has no tag ", Quoted(name));
  }
  table_.refs.erase(ref);
  return absl::OkStatus();
}

void MetadataBuilder::SetStatistics(StatisticsKind kind, Statistics file) {
  if (std::ranges::count(table_.*kind, file) > 0) return;
  RemoveStatistics(kind, file.snapshot_id);
  (table_.*kind).push_back(std::move(file));
}

void MetadataBuilder::RemoveStatistics(StatisticsKind kind, int64_t snapshot_id) {
  std::erase_if(table_.*kind,
                [&](const Statistics& file) { return file.snapshot_id == snapshot_id; });
}

void MetadataBuilder::AddEncryptionKey(EncryptionKey key) {
  if (std::ranges::count(table_.encryption_keys, key.id, &EncryptionKey::id) > 0) return;
  table_.encryption_keys.push_back(std::move(key));
}

void MetadataBuilder::RemoveEncryptionKey(const std::string& id) {
  std::erase_if(table_.encryption_keys, [&](const EncryptionKey& key) { return key.id == id; });
}

absl::StatusOr<TableMetadata> MetadataBuilder::Build() && {
  std::vector<MetadataLogEntry>& log = table_.metadata_log;
  if (!base_location_.empty()) log.push_back({table_.last_updated_ms, base_location_});
  const int64_t keep =
      std::max<int64_t>(1, table_.definition.IntProperty("write.metadata.previous-versions-max",
                                                         kDefaultMetadataLogLength));
  if (std::ssize(log) > keep) log.erase(log.begin(), log.end() - keep);
  table_.last_updated_ms = now_ms_;
  BackdateIntoOrder(log, now_ms_, /*gap_ms=*/0);
  // Snapshot log times must differ: of entries with the same time, Java's time travel takes the
  // first and PyIceberg's the last.
  BackdateIntoOrder(table_.snapshot_log, now_ms_, /*gap_ms=*/1);
  RETURN_IF_ERROR(CheckNewColumns(base_schemas_, table_.definition));
  RETURN_IF_ERROR(table_.Validate());
  return std::move(table_);
}

void MetadataBuilder::MoveMain(int64_t snapshot_id, int64_t timestamp_ms) {
  table_.refs[kMainBranch].snapshot_id = snapshot_id;
  table_.snapshot_log.push_back({timestamp_ms, snapshot_id});
}

}  // namespace firn::iceberg
