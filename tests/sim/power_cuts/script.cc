#include "tests/sim/power_cuts/script.h"

#include "absl/strings/str_join.h"
#include "common/iceberg/updates/updates_json.h"
#include "tests/support/engine.h"
#include "tests/support/quick_commit.h"
#include "tests/support/requests.h"
#include "tests/support/testing.h"

namespace firn::faults {
namespace {

using catalog::Catalog;

template <typename Request>
Request On(const char* table, Request request = ForTable<Request>()) {
  request.mutable_table()->set_name(table);
  return request;
}

std::string Answer(const absl::Status& status) {
  if (absl::IsFailedPrecondition(status)) return "refused";
  // Steps without an id meet their own effect when they are run again.
  if (!absl::IsAlreadyExists(status) && !absl::IsNotFound(status)) Must(status);
  return "done";
}

// An append must take the quick path. Its first try may meet a cached state that is out of date.
absl::StatusOr<v1::CommitResponse> Send(Catalog& catalog, const v1::CommitRequest& request) {
  if (request.change().operation() != v1::OPERATION_APPEND) {
    return catalog.file_commits().Commit(request);
  }
  for (int tries = 0; tries < 2; ++tries) {
    if (auto answer = TryQuickCommit(catalog, request)) return *std::move(answer);
  }
  throw std::runtime_error(request.commit_id() + " has not taken the quick path");
}

Step Commit(const v1::CommitRequest& request) {
  return {"commit " + request.commit_id(),
          [=](Catalog& catalog, auto&) {
            const auto done = Send(catalog, request);
            return done.ok() ? absl::StrCat("version ", done->version().version())
                             : Answer(done.status());
          },
          true};
}

v1::CommitInfo FindCommit(Catalog& catalog, const std::string& id) {
  auto request = ForTable<v1::GetCommitRequest>();
  request.set_commit_id(id);
  return Must(catalog.history().GetCommit(request)).commit();
}

// An engine's append on top of the snapshot of the commit `parent_id`, from which `main` has moved.
Step RebasedAppend(const std::string& path, int64_t snapshot_id, const std::string& parent_id) {
  const auto run = [=](Catalog& catalog, warehouse::Warehouse& warehouse) {
    const catalog::MetadataFile file = Must(catalog.tables().Load(NewTable().table()));
    const iceberg::Snapshot* parent =
        file.metadata->FindSnapshot(FindCommit(catalog, parent_id).snapshot_id());
    const iceberg::TableCommit commit =
        Engine(warehouse, *file.metadata)
            .Write(parent, {.snapshot_id = snapshot_id,
                            .added = {{.path = Full(path), .record_count = 1}}});
    Must(catalog.rest_commits().Commit({{NewTable().table(), commit}}, {}));
    const v1::CommitInfo landed = FindCommit(catalog, absl::StrCat(snapshot_id));
    if (!landed.rebased()) throw std::runtime_error(path + " was not rebased");
    return absl::StrCat("version ", landed.version());
  };
  return {"rebase " + path, run, true};
}

Step CommitToBoth(const std::string& path) {
  v1::CommitTablesRequest request;
  *request.add_commits() = Append(path);
  *request.add_commits() = On("u", Append(path));
  return {"commit to both " + path,
          [=](Catalog& catalog, auto&) {
            const auto done = catalog.file_commits().CommitTables(request);
            return done.ok() ? absl::StrCat("version ", done->commits(1).version().version())
                             : Answer(done.status());
          },
          true};
}

Step Tag(const std::string& name) {
  auto request = ForTable<v1::UpdateTableRequest>();
  request.set_commit_id(name);
  request.add_updates()->mutable_set_tag()->set_name(name);
  return {"tag " + name,
          [=](Catalog& catalog, auto&) {
            return Answer(catalog.pointer_commits().Update(request).status());
          },
          true};
}

// As an engine's transaction.
Step SetOnBoth(const std::string& key) {
  const iceberg::TableCommit commit = iceberg::DecodeTableCommit(
      {{"updates", {{{"action", "set-properties"}, {"updates", {{key, "set"}}}}}}});
  return {
      "set " + key, [=](Catalog& catalog, auto&) {
        return Answer(
            catalog.rest_commits()
                .Commit({{NewTable().table(), commit}, {On("u", NewTable()).table(), commit}}, {})
                .status());
      }};
}

Step Create(const char* table) {
  v1::CreateTableRequest request = On(table, NewTable());
  // So that metadata files are deleted too.
  (*request.mutable_properties())["write.metadata.previous-versions-max"] = "1";
  (*request.mutable_properties())["firn.commit.blind-appends"] = "true";
  return {absl::StrCat("create ", table), [=](Catalog& catalog, auto&) {
            return Answer(catalog.new_tables().Create(request).status());
          }};
}

Step Load(const char* table) {
  return {absl::StrCat("load ", table), [=](Catalog& catalog, auto&) {
            return Answer(catalog.tables().Get(On<v1::GetTableRequest>(table)).status());
          }};
}

class Paths final : public catalog::Sink<v1::PlanScanResponse> {
 public:
  bool Send(const v1::PlanScanResponse& message) override {
    for (const auto& task : message.tasks()) all.push_back(task.data_file().path());
    return true;
  }
  bool IsOpen() const override { return true; }

  std::vector<std::string> all;
};

std::string ObserveTable(Catalog& catalog, const char* name) {
  const auto file = catalog.tables().Load(On(name, NewTable()).table());
  if (absl::IsNotFound(file.status())) return "none";
  const iceberg::TableMetadata& metadata = *Must(file).metadata;
  const auto report = Must(catalog.checker().Check(On<v1::CheckTableRequest>(name)));
  if (report.problem_count() > 0) throw std::runtime_error(report.problems(0).description());
  Paths paths;
  Must(catalog.scans().Plan(On<v1::PlanScanRequest>(name), paths));
  std::ranges::sort(paths.all);
  const auto key = [](std::string* out, const auto& entry) { out->append(entry.first); };
  return absl::StrCat("version ", report.version().version(), ", files ",
                      absl::StrJoin(paths.all, " "), ", refs ",
                      absl::StrJoin(metadata.refs, " ", key), ", properties ",
                      absl::StrJoin(metadata.definition.properties, " ", key));
}

}  // namespace

std::vector<Step> Script() {
  std::vector<Step> steps = {{"create namespace",
                              [](Catalog& catalog, auto&) {
                                return Answer(catalog.namespaces().Create(NewNamespace()).status());
                              }},
                             Create("t"),
                             Create("u"),
                             Create("doomed")};
  constexpr int kVersionsPerRound = 7;
  for (int round = 0; round < kRounds; ++round) {
    const auto named = [&](const char* name) { return absl::StrCat(name, round); };
    const int64_t base = 2 + (round * kVersionsPerRound);
    v1::CommitRequest batch = Append(named("batch"));
    batch.mutable_stream()->set_app_id("stream");
    batch.mutable_stream()->set_batch(round);
    // It has read the whole table, and so loses to the batch.
    Step stale = Commit(Replace(named("a"), named("stale"), base));
    stale.has_id = false;
    steps.insert(steps.end(), {Commit(Append(named("a"))), Commit(batch), stale,
                               Commit(Replace(named("a"), named("b"), base + 1)), Load("t"),
                               CommitToBoth(named("both")),
                               RebasedAppend(named("rebased"), round + 1, named("a")),
                               Tag(named("tag")), SetOnBoth(named("key"))});
  }
  steps.push_back(Commit(On("doomed", Append("x"))));
  steps.back().has_id = false;
  steps.push_back(Load("doomed"));
  steps.push_back({"purge", [](Catalog& catalog, auto&) {
                     auto request = On<v1::DropTableRequest>("doomed");
                     request.set_purge(true);
                     return Answer(catalog.tables().Drop(request).status());
                   }});
  steps.push_back(Commit(Append("last")));
  return steps;
}

std::string Observe(Catalog& catalog) {
  std::string seen;
  for (const char* name : {"t", "u", "doomed"}) {
    absl::StrAppend(&seen, name, ": ", ObserveTable(catalog, name), "\n");
  }
  return seen;
}

}  // namespace firn::faults
