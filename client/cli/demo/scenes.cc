#include "client/cli/demo/scenes.h"

#include <array>
#include <filesystem>
#include <fstream>
#include <latch>

#include "client/cli/parse/short_forms.h"
#include "common/iceberg/metadata/metadata_builder.h"
#include "common/iceberg/metadata/metadata_json.h"
#include "common/iceberg/schema/schema_json.h"
#include "common/util/status.h"
#include "common/util/text_file.h"
#include "common/util/uuid.h"
#include "firn/transaction.h"

namespace firn::cli::demo {
namespace {

using v1::Conflict;
constexpr v1::Operation kAppend = v1::OPERATION_APPEND;
constexpr v1::Operation kOverwrite = v1::OPERATION_OVERWRITE;

bool Refused(const Outcome& outcome, Conflict::Code code) {
  return outcome.conflict && outcome.conflict->code() == code;
}

void BothCommit(SceneContext& context, const Job& first, const Job& second) {
  Race([&] { context.Expect(context.Commit(first).committed()); },
       [&] { context.Expect(context.Commit(second).committed()); });
}

void TwoAppends(SceneContext& context) {
  context.Log("Two jobs read the same version, and append at the same moment.");
  BothCommit(context, context.Prepare("ingest-1", kAppend, {}, {{"M", "eu", 31, 40}}),
             context.Prepare("ingest-2", kAppend, {}, {{"N", "eu", 41, 50}}));
  context.ExpectFiles("A B C M N");
}

void TwoMerges(SceneContext& context) {
  context.Log("Both find customer 5 in A and write a new copy of it. The loser reads again.");
  std::latch both_have_read(2);
  const auto merge = [&](const std::string& writer) {
    bool first_attempt = true;
    const auto copy_file = [&](const Scan& scan, v1::CommitRequest& commit) {
      if (std::exchange(first_attempt, false)) both_have_read.arrive_and_wait();
      v1::Change& change = *commit.mutable_change();
      change.set_operation(kOverwrite);
      for (const auto& task : scan.tasks) {
        const std::filesystem::path path = task.data_file().path();
        change.add_remove_files()->set_path(path);
        *change.add_add_files() =
            context.ToContentFile({path.stem().string() + "+" + writer, "eu", 1, 10});
      }
      return absl::OkStatus();
    };
    context.Expect(RunTransaction(context.Connect(writer),
                                  {context.table().name(), Where("id = 5")}, copy_file)
                       .committed());
    if (first_attempt) both_have_read.count_down();
  };
  Race([&] { merge("crm"); }, [&] { merge("billing"); });
  const bool crm_won = context.Files().starts_with("A+crm");
  context.ExpectFiles(crm_won ? "A+crm+billing B C" : "A+billing+crm B C");
}

void DifferentPartitions(SceneContext& context) {
  context.Log("One job updates region eu and one region us, at the same moment.");
  BothCommit(
      context,
      context.Prepare("update-eu", kOverwrite, {"A"}, {{"A2", "eu", 1, 10}}, "region = 'eu'"),
      context.Prepare("update-us", kOverwrite, {"C"}, {{"C2", "us", 21, 30}}, "region = 'us'"));
  context.ExpectFiles("A2 B C2");
}

Outcome UpdatePastPhantom(SceneContext& context, v1::Isolation isolation) {
  context.Log("An update reads all of region eu. Before it commits, new eu rows arrive in N.");
  Job update = context.Prepare("update", kOverwrite, {"A"}, {{"A2", "eu", 1, 10}}, "region = 'eu'");
  update.request.mutable_change()->set_isolation(isolation);
  context.Expect(
      context.Commit(context.Prepare("ingest", kAppend, {}, {{"N", "eu", 31, 40}})).committed());
  return context.Commit(update);
}

void PhantomSerializable(SceneContext& context) {
  context.Expect(Refused(UpdatePastPhantom(context, v1::ISOLATION_SERIALIZABLE),
                         Conflict::CODE_CONCURRENT_APPEND));
  context.ExpectFiles("A B C N");
}

void PhantomSnapshot(SceneContext& context) {
  context.Expect(UpdatePastPhantom(context, v1::ISOLATION_SNAPSHOT).committed());
  context.ExpectFiles("A2 B C N");
}

void CompactionAgainstDelete(SceneContext& context) {
  context.Log(
      "A compaction with no map merges A and B into K while A is deleted. K would bring A's rows "
      "back.");
  const Job compaction =
      context.Prepare("compaction", v1::OPERATION_REWRITE, {"A", "B"}, {{"K", "eu", 1, 20}});
  context.Expect(
      context.Commit(context.Prepare("privacy", v1::OPERATION_DELETE, {"A"}, {}, "id <= 10"))
          .committed());
  context.Expect(Refused(context.Commit(compaction), Conflict::CODE_CONCURRENT_DELETE_DELETE));
  context.ExpectFiles("B C");
}

// Merges A and B into K, and says which row has gone where.
Job CompactionWithMap(SceneContext& context) {
  Job job = context.Prepare("compaction", v1::OPERATION_REWRITE, {"A", "B"}, {{"K", "eu", 1, 20}});
  v1::Change& change = *job.request.mutable_change();
  v1::RowMap& map = *change.mutable_row_map();
  v1::RowMap::Output& output = *map.add_outputs();
  output.set_path(change.add_files(0).path());
  for (const v1::FileRef& input : change.remove_files()) {
    output.add_run_inputs(map.inputs_size());
    output.add_run_positions(0);
    output.add_run_lengths(10);
    map.add_inputs(input.path());
  }
  return job;
}

void TwoCustomersInOneFile(SceneContext& context) {
  const File both{"D", "eu", 1001, 2001};
  context.Expect(context.Prepare("loader", kAppend, {}, {both}).Commit().committed());
  context.Log(
      "Customers 1001 and 2001 are both in D. Two jobs update one each, at the same moment.");
  Job crm = context.Prepare("crm", kOverwrite, {}, {{"M", "eu", 1001, 1001}}, "id = 1001");
  Job billing = context.Prepare("billing", kOverwrite, {}, {{"N", "eu", 2001, 2001}}, "id = 2001");
  if (!context.AddVector(crm, both, 1001) || !context.AddVector(billing, both, 2001)) return;
  BothCommit(context, crm, billing);
  context.ExpectFiles("A B C D M N");
  context.ExpectDeletedRows(2);
}

void DeletesCrossACompaction(SceneContext& context) {
  context.Log(
      "A compaction with a map merges A and B. A row of each is deleted, one before it and one "
      "after.");
  const Job compaction = CompactionWithMap(context);
  Job before = context.Prepare("privacy-1", v1::OPERATION_DELETE, {}, {}, "id = 5");
  Job after = context.Prepare("privacy-2", v1::OPERATION_DELETE, {}, {}, "id = 15");
  if (!context.AddVector(before, {"A", "eu", 1, 10}, 5) ||
      !context.AddVector(after, {"B", "eu", 11, 20}, 15)) {
    return;
  }
  for (const Job& job : {before, compaction, after}) {
    context.Expect(context.Commit(job).committed());
  }
  context.ExpectFiles("C K");
  context.ExpectDeletedRows(2);
}

void CompactionIsUndone(SceneContext& context) {
  context.Log(
      "A compaction with no map merges A and B while a MERGE copies A. The server undoes it.");
  if (!context.Store({"A", "B"})) return;
  const Job merge = context.Prepare("merge", kOverwrite, {"A"}, {{"A2", "eu", 1, 10}}, "id = 5");
  const Job compaction =
      context.Prepare("compaction", v1::OPERATION_REWRITE, {"A", "B"}, {{"K", "eu", 1, 20}});
  context.Expect(context.Commit(compaction).committed());
  context.ExpectFiles("C K");
  context.Expect(context.Commit(merge).committed());
  context.ExpectFiles("A2 B C");
}

void MergeAgainstAlter(SceneContext& context) {
  context.Log("A column is added while a MERGE and an append are under way. Only the MERGE minds.");
  const Job merge = context.Prepare("merge", kOverwrite, {"A"}, {{"A2", "eu", 1, 10}}, "id = 5");
  const Job append = context.Prepare("ingest", kAppend, {}, {{"N", "eu", 31, 40}});
  v1::UpdateTableRequest alter;
  *alter.mutable_table() = context.table().name();
  *alter.mutable_base() = merge.request.base();
  alter.add_updates()->set_set_schema_json(
      ToJson(*ReadSchema("id long, region string, note string")));
  context.Expect(
      context.LogOutcome("alter", context.Connect("alter").UpdateTable(alter)).committed());
  context.Expect(Refused(context.Commit(merge), Conflict::CODE_METADATA_CHANGED));
  context.Expect(context.Commit(append).committed());
  context.ExpectFiles("A B C N");
}

void RestartedStream(SceneContext& context) {
  const auto batch = [&](const char* writer, int64_t number, const char* file) {
    Job job = context.Prepare(writer, kAppend, {}, {{file, "eu", 31, 40}});
    job.request.mutable_stream()->set_app_id("clicks");
    job.request.mutable_stream()->set_batch(number);
    return job;
  };
  context.Log(
      "A stream commits batch 7 and stalls before its checkpoint. Its successor sends 7 again.");
  context.Expect(context.Commit(batch("stream", 7, "N7")).committed());
  const Job zombie = batch("stream", 8, "Z8");
  context.Expect(context.Commit(batch("successor", 7, "again7")).replayed);
  context.Log("The successor goes on with batch 8, and then the stalled one wakes up.");
  context.Expect(context.Commit(batch("successor", 8, "N8")).committed());
  context.Expect(Refused(context.Commit(zombie), Conflict::CODE_CONCURRENT_TRANSACTION));
  context.ExpectFiles("A B C N7 N8");
}

// Reads the table's pointer and writes the next metadata file, as a stock engine does.
absl::StatusOr<v1::SwapPointerRequest> WriteMetadata(const Client& client,
                                                     const v1::TableName& name) {
  v1::GetTableRequest get;
  *get.mutable_table() = name;
  ASSIGN_OR_RETURN(const v1::Table table, client.GetTable(get));
  ASSIGN_OR_RETURN(const std::string json, ReadText(LocalPath(table.metadata_location())));
  ASSIGN_OR_RETURN(const iceberg::TableMetadata base, iceberg::ParseTableMetadata(json));
  iceberg::MetadataBuilder builder(base, table.metadata_location(),
                                   absl::ToUnixMillis(absl::Now()));
  RETURN_IF_ERROR(builder.SetProperty(client.options().writer, "was here"));
  ASSIGN_OR_RETURN(const iceberg::TableMetadata next, std::move(builder).Build());

  v1::SwapPointerRequest swap;
  *swap.mutable_table() = name;
  swap.set_expected_metadata_location(table.metadata_location());
  swap.set_new_metadata_location(
      absl::StrCat(table.location(), "/metadata/", NewUuid(), ".metadata.json"));
  std::ofstream file(LocalPath(swap.new_metadata_location()));
  if (!(file << ToJson(next) << std::flush)) {
    return Invalid("cannot write ", swap.new_metadata_location());
  }
  return swap;
}

void LostPointerRace(SceneContext& context) {
  context.Log(
      "Two engines each write a metadata file on the same pointer, and swap at the same moment.");
  const v1::TableName& name = context.table().name();
  const std::array engines = {context.Connect("engine-1"), context.Connect("engine-2")};
  std::array swaps = {WriteMetadata(engines[0], name), WriteMetadata(engines[1], name)};
  if (!swaps[0].ok() || !swaps[1].ok()) {
    context.Log(
        "Not played: it needs to write to the server's warehouse, and this process cannot.");
    context.Expect(absl::IsInvalidArgument(swaps[0].status()));
    return;
  }
  std::array<Outcome, 2> outcomes;
  const auto swap = [&](size_t i) {
    outcomes[i] =
        context.LogOutcome(engines[i].options().writer, engines[i].SwapPointer(*swaps[i]));
  };
  Race([&] { swap(0); }, [&] { swap(1); });
  const size_t loser = outcomes[0].committed() ? 1 : 0;
  context.Expect(outcomes[1 - loser].committed() && outcomes[loser].kind == Outcome::Kind::kRetry);
  swaps[loser] = WriteMetadata(engines[loser], name);
  if (swaps[loser].ok()) swap(loser);
  context.Expect(outcomes[loser].committed());
}

void ReaderKeepsItsVersion(SceneContext& context) {
  const Job compaction =
      context.Prepare("compaction", v1::OPERATION_REWRITE, {"A", "B"}, {{"K", "eu", 1, 20}});
  const int64_t version = compaction.request.base().version();
  context.Log(absl::StrCat("A report plans its scan at version ", version, ", and sees ",
                           context.Files(version), "."));
  context.Expect(context.Commit(compaction).committed());
  context.ExpectFiles("C K");
  const std::string still = context.Files(version);
  context.Log(absl::StrCat("At version ", version, " the report still sees ", still, "."));
  context.Expect(still == "A B C");
}

constexpr std::array<Scene, 13> kScenes = {{
    {"appends", "Two appends", TwoAppends},
    {"merges", "Two MERGEs of one customer", TwoMerges},
    {"partitions", "Updates in different partitions", DifferentPartitions},
    {"serializable", "A phantom under serializable isolation", PhantomSerializable},
    {"snapshot", "A phantom under snapshot isolation", PhantomSnapshot},
    {"compaction", "Compaction against a delete", CompactionAgainstDelete},
    {"rows", "Two customers in one file", TwoCustomersInOneFile},
    {"moves", "Deletes cross a compaction", DeletesCrossACompaction},
    {"undo", "A writer never loses to a compaction", CompactionIsUndone},
    {"alter", "MERGE against ALTER TABLE", MergeAgainstAlter},
    {"stream", "A restarted stream", RestartedStream},
    {"pointer", "A lost pointer race", LostPointerRace},
    {"reader", "A reader keeps its version", ReaderKeepsItsVersion},
}};

}  // namespace

std::span<const Scene> Scenes() { return kScenes; }

}  // namespace firn::cli::demo
