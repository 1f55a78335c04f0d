#include "tests/sim/rows/server.h"

#include "absl/strings/str_join.h"
#include "common/wire/details.h"
#include "server/catalog/request/content_files.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "server/warehouse/local_warehouse.h"
#include "tests/support/engine.h"
#include "tests/support/requests.h"

namespace firn::model {
namespace {

struct WholeScan final : catalog::Sink<v1::PlanScanResponse> {
  bool Send(const v1::PlanScanResponse& message) override {
    all.MergeFrom(message);
    return true;
  }
  bool IsOpen() const override { return true; }

  v1::PlanScanResponse all;
};

}  // namespace

Server::Server(const Setting& setting)
    : store(Must(store::OpenRocksDb(folder / "store"))),
      warehouse(Must(warehouse::OpenLocal({folder / "lake"}))),
      catalog(Must(catalog::Catalog::Open({.snapshot_burst = setting.window ? 1 : 100,
                                           .early_close_interval = absl::ZeroDuration(),
                                           .files_per_step = setting.files_per_step,
                                           .waived_rule = setting.waived_rule,
                                           .waived_safeguard = setting.waived_safeguard},
                                          *store, hooked, clock))) {
  Must(catalog->namespaces().Create(NewNamespace()));
}

catalog::MetadataFile Server::Load() const {
  return Must(catalog->tables().Load(NewTable().table()));
}

v1::PlanScanResponse Server::Scan(const v1::PlanScanRequest& request) const {
  WholeScan scan;
  Must(catalog->scans().Plan(request, scan));
  return scan.all;
}

void Server::Update(const v1::TableUpdate& update) const {
  auto get = ForTable<v1::GetTableRequest>();
  get.set_omit_pointer(true);
  auto request = ForTable<v1::UpdateTableRequest>();
  request.set_commit_id(NewUuid());
  *request.mutable_base() = Must(catalog->tables().Get(get)).table().version();
  *request.add_updates() = update;
  Must(catalog->pointer_commits().Update(request));
}

void Server::SetSpec(Spec spec) const {
  v1::TableUpdate update;
  update.set_set_partition_spec_json(
      spec == kByRegion ? R"([{"source-id": 2, "name": "region", "transform": "identity"}])"
                        : R"([{"source-id": 1, "name": "five", "transform": "truncate[5]"}])");
  Update(update);
}

absl::Status Server::Restore(const v1::PastVersion& past) const {
  auto request = ForTable<v1::RestoreTableRequest>();
  request.set_commit_id(NewUuid());
  *request.mutable_to() = past;
  return catalog->pointer_commits().Restore(request).status();
}

absl::Status Server::Tag(const std::string& name, const v1::PastVersion& past) const {
  auto request = ForTable<v1::TagVersionRequest>();
  request.set_commit_id(NewUuid());
  request.set_name(name);
  *request.mutable_at() = past;
  return catalog->pointer_commits().TagVersion(request).status();
}

void Server::ExpireUnnamedSnapshots() const {
  const catalog::MetadataFile file = Load();
  std::set<int64_t> ids;
  for (const auto& snapshot : file.metadata->snapshots) ids.insert(snapshot->id);
  for (const auto& [name, ref] : file.metadata->refs) ids.erase(ref.snapshot_id);
  const iceberg::TableCommit commit = iceberg::DecodeTableCommit(iceberg::ParseJson(absl::StrCat(
      R"({"requirements": [], "updates": [{"action": "remove-snapshots", "snapshot-ids": [)",
      absl::StrJoin(ids, ","), "]}]}")));
  Must(catalog->rest_commits().Commit({{NewTable().table(), commit}}, {}));
}

void Server::MoveOutAndIn() const {
  auto request = ForTable<v1::RegisterTableRequest>();
  request.set_metadata_location(Must(catalog->tables().Unregister(request.table(), {})).location);
  Must(catalog->new_tables().Register(request));
}

void Server::Purge() const {
  auto drop = ForTable<v1::DropTableRequest>();
  drop.set_purge(true);
  Must(catalog->tables().Drop(drop));
}

iceberg::TableCommit Server::WriteAsEngine(int snapshot_id, const v1::Change& change,
                                           bool keeps_sequence_number) const {
  const catalog::MetadataFile file = Load();
  const iceberg::TableDefinition& table = file.metadata->definition;
  const bool is_rewrite = change.operation() == v1::OPERATION_REWRITE;
  EngineWrite write{.snapshot_id = snapshot_id,
                    .operation = is_rewrite ? "replace" : wire::ToString(change.operation()),
                    .keeps_sequence_number = keeps_sequence_number};
  for (const v1::ContentFile& added : change.add_files()) {
    write.added.push_back(
        Must(catalog::ReadContentFile(added, table, table.schema(), std::nullopt)));
  }
  for (const v1::FileRef& ref : change.remove_files()) {
    write.removed.insert({ref.path(), ref.has_content_offset() ? ref.content_offset()
                                                               : iceberg::FileId::kWholeFile});
  }
  return Engine(*warehouse, *file.metadata).Write(file.metadata->current_snapshot(), write);
}

}  // namespace firn::model
