#include "server/catalog/engine_commits.h"

#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "server/base/log.h"
#include "server/catalog/locations.h"
#include "server/catalog/names.h"
#include "server/catalog/properties.h"
#include "server/catalog/table_rows.h"
#include "server/catalog/vetting.h"
#include "util/uuid.h"

namespace firn::catalog {
namespace {

using Files = std::vector<MetadataFile>;
using iceberg::update::AddSnapshot;

// Java tells the loser of a race to create a table by these words.
absl::Status AsUnmet(const absl::Status& status) {
  absl::string_view rest = status.message();
  if (!absl::IsAlreadyExists(status) || !absl::ConsumePrefix(&rest, "Table already exists")) {
    return status;
  }
  return absl::AbortedError(absl::StrCat("Requirement failed: table already exists", rest));
}

// Names the table last, as clients match how a message starts.
absl::Status About(const v1::TableName& name, const absl::Status& status) {
  return {status.code(), absl::StrCat(status.message(), " (table ", wire::ToString(name), ")")};
}

}  // namespace

struct EngineCommits::Request {
  const std::vector<TableChange>& changes;
  const Caller& caller;
  EngineReceipts receipts;
};

// One table's share of one attempt.
struct EngineCommits::Part {
  const MetadataFile& result() const { return move ? move->file() : before; }

  const TableChange* change = nullptr;
  const TableView* table = nullptr;  // Null for a new one.
  std::string commit_id;
  MetadataFile before;
  std::optional<iceberg::TableMetadata> after;  // Unset if nothing changes.
  Effect effect;
  std::optional<PointerMove> move;
};

absl::StatusOr<Files> EngineCommits::Commit(const std::vector<TableChange>& changes,
                                            const Caller& caller) {
  std::vector<const v1::TableName*> names;
  names.reserve(changes.size());
  for (const TableChange& change : changes) names.push_back(&change.name);
  RETURN_IF_ERROR(CheckTablesOfCommit(names));
  const Request request{changes, caller, EngineReceipts(changes)};

  ASSIGN_OR_RETURN(std::optional<Files> landed, request.receipts.FindLanded(context_, tables_));
  if (landed) return *std::move(landed);
  absl::StatusOr<Files> applied = Apply(request);
  if (!IsRefusal(applied.status())) return applied;
  // What is in the way may be the same commit, sent twice at once.
  ASSIGN_OR_RETURN(landed, request.receipts.FindLanded(context_, tables_));
  if (landed) return *std::move(landed);
  log::Debug("refused a commit by ", caller.writer, ": ", applied.status().message());
  return AsUnmet(applied.status());
}

absl::StatusOr<Files> EngineCommits::Apply(const Request& request) {
  std::vector<std::string> uuids;  // Empty for a new table.
  std::set<std::string> existing;
  for (const TableChange& change : request.changes) {
    std::string& uuid = uuids.emplace_back();
    if (change.commit.requirements.create) continue;
    ASSIGN_OR_RETURN(uuid, context_.FindUuid(change.name));
    // Only a rename between two look-ups can do this.
    if (!existing.insert(uuid).second) return absl::AbortedError("a table has been renamed");
  }
  Files files;
  RETURN_IF_ERROR(
      turns_.WithCurrentMetadata(existing, [&](const Turns::Views& views) -> absl::Status {
        std::vector<Part> parts;
        for (size_t i = 0; i < uuids.size(); ++i) {
          Part& part = parts.emplace_back(
              Part{&request.changes[i], uuids[i].empty() ? nullptr : &views.at(uuids[i])});
          const absl::Status drafted =
              part.table != nullptr ? Draft(request, part) : DraftNewTable(part);
          RETURN_IF_ERROR(uuids.size() == 1 ? drafted : About(part.change->name, drafted));
        }
        RETURN_IF_ERROR(Land(request, parts));
        for (const Part& part : parts) files.push_back(part.result());
        return absl::OkStatus();
      }));
  return files;
}

absl::Status EngineCommits::Draft(const Request& request, Part& part) {
  const iceberg::TableCommit& commit = part.change->commit;
  const TableView& table = *part.table;
  ASSIGN_OR_RETURN(part.before, context_.metadata_files.Load(table.head().metadata_location()));
  const iceberg::TableMetadata& base = *part.before.metadata;
  ASSIGN_OR_RETURN(part.commit_id, EngineReceipts::IdOf(commit, &table));
  // With a key, the client has said whether this is a resend.
  if (part.commit_id.empty() && request.caller.idempotency_key.empty()) {
    part.commit_id = request.receipts.IdByContent(commit);
  }
  ASSIGN_OR_RETURN(const auto receipt, table.FindReceipt(part.commit_id));

  std::vector<int64_t> new_snapshots;
  for (const AddSnapshot* added : commit.All<AddSnapshot>()) {
    const int64_t id = new_snapshots.emplace_back(added->snapshot.id);
    // Not ABORTED, on which the writer would retry, find the id, and roll the table back to it.
    if (receipt || base.FindSnapshot(id) != nullptr) {
      return Invalid("Snapshot already exists for id: ", id);
    }
  }
  const auto apply = [&] { return commit.ApplyTo(base, part.before.location, context_.NowMs()); };
  if (absl::Status unmet = commit.requirements.Check(base); !unmet.ok()) {
    if (!receipt) return unmet;
    // This very commit has landed. If its effect stands, there is nothing to be in conflict with.
    const auto again = apply();
    return again.ok() && !again->has_value() ? absl::OkStatus() : unmet;
  }
  ASSIGN_OR_RETURN(part.after, apply());
  if (!part.after) return absl::OkStatus();
  ASSIGN_OR_RETURN(part.effect, Vet(context_, indexer_, table, *part.after, new_snapshots));
  return absl::OkStatus();
}

absl::Status EngineCommits::DraftNewTable(Part& part) {
  const auto& [name, commit] = *part.change;
  RETURN_IF_ERROR(CheckNameIsFree(context_.store, name, Kind::kTable));
  const std::string uuid = commit.uuid().empty() ? NewUuid() : commit.uuid();
  RETURN_IF_ERROR(CheckUuidIsFree(context_.store, uuid));
  ASSIGN_OR_RETURN(const store::MaybeValue dropped, context_.store.Get(keys::Tombstone(uuid)));
  if (dropped) return Invalid("the table with UUID ", uuid, " has been created and dropped");
  ASSIGN_OR_RETURN(std::string location, DefaultLocation(context_, name, uuid));
  ASSIGN_OR_RETURN(iceberg::TableMetadata metadata,
                   commit.Create(uuid, std::move(location), context_.NowMs()));
  RETURN_IF_ERROR(CheckProperties(metadata.definition));
  RETURN_IF_ERROR(CheckNewLocation(context_, metadata.definition));
  ASSIGN_OR_RETURN(part.commit_id, EngineReceipts::IdOf(commit, nullptr));
  part.after = std::move(metadata);
  return absl::OkStatus();
}

absl::Status EngineCommits::Write(const Request& request, Part& part) {
  if (!part.after) return absl::OkStatus();
  v1::CommitInfo info;
  info.set_commit_id(part.commit_id);
  info.set_writer(request.caller.writer);
  const int64_t version = part.table != nullptr ? part.table->version() + 1 : 1;
  ASSIGN_OR_RETURN(const MetadataFile file,
                   context_.metadata_files.Write(*std::move(part.after), version));
  ASSIGN_OR_RETURN(part.move, PointerMove::Prepare(context_, file, part.effect, std::move(info),
                                                   request.receipts.digest()));
  return absl::OkStatus();
}

absl::Status EngineCommits::Land(const Request& request, std::vector<Part>& parts) {
  absl::Cleanup discard_unseen = [&] {
    for (const Part& part : parts) {
      if (part.move) context_.metadata_files.Discard(part.move->file().location);
    }
  };
  for (Part& part : parts) RETURN_IF_ERROR(Write(request, part));

  const absl::Status landed = context_.pipeline.Run([&](Transaction& transaction) -> absl::Status {
    for (const Part& part : parts) {
      if (part.table == nullptr) {
        RETURN_IF_ERROR(
            AddTable(transaction, part.change->name, *part.move, context_.clock.Now()).status());
        continue;
      }
      // The requirements on a table that does not change must hold until now, too.
      ASSIGN_OR_RETURN(TableEdit table, TableEdit::Open(transaction, part.table->uuid()));
      if (table.version() != part.table->version()) return Stale();
      if (!part.move) continue;
      RETURN_IF_ERROR(part.move->Apply(table, context_.clock.Now()));
      table.Save();
    }
    const MetadataFile& first = parts.front().result();
    return context_.outcomes.Remember(transaction, request.caller,
                                      OutcomeWith(first.location, first.metadata->definition.uuid));
  });
  if (MayHaveLanded(landed)) std::move(discard_unseen).Cancel();
  RETURN_IF_ERROR(landed);

  for (const Part& part : parts) {
    if (!part.move) continue;
    const iceberg::TableMetadata& after = *part.move->file().metadata;
    context_.Announce(after.definition.uuid);
    indexer_.Schedule(after.definition.uuid);
    if (part.table != nullptr) context_.metadata_files.Retire(part.before, after);
  }
  return absl::OkStatus();
}

}  // namespace firn::catalog
