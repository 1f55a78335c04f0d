#include "tests/sim/rows/history.h"

#include <future>

#include "absl/strings/str_join.h"
#include "common/wire/details.h"
#include "common/wire/time.h"
#include "server/base/log.h"
#include "tests/sim/rows/oracle.h"
#include "tests/sim/rows/past.h"
#include "tests/sim/rows/published.h"
#include "tests/sim/rows/sending.h"
#include "tests/sim/rows/server.h"
#include "tests/support/requests.h"
#include "tests/support/testing.h"

namespace firn::model {
namespace {

constexpr int kSteps = 120;
constexpr size_t kMaxOpenJobs = 5;

class History {
 public:
  History(Server& server, const Setting& setting, int seed, Tally& tally)
      : server_(server), catalog_(*server.catalog), setting_(setting), dice_(seed), tally_(tally) {}

  void Play() {
    Create();
    for (int step = 1; step <= kSteps; ++step) {
      if (setting_.window) {
        server_.clock.Move(absl::Milliseconds(10 + dice_.Below(dice_.OneIn(20) ? 2000 : 100)));
      }
      if (setting_.window && dice_.OneIn(20)) {
        Travel();
        continue;
      }
      // With windows, most steps must not publish the table, so that its windows grow.
      const bool may_publish = !setting_.window || dice_.OneIn(4);
      if (may_publish && dice_.OneIn(favours_reconciling() ? 40 : 12)) {
        Evolve();
      } else if (may_publish && dice_.OneIn(12)) {
        CheckPublished();
      } else {
        BeginOrCommit(step);
      }
    }
    CheckPublished();
    server_.Purge();
  }

  std::string story() const { return absl::StrJoin(story_, "\n"); }

 private:
  void Note(const std::string& kind, const std::string& detail = "") {
    ++tally_[kind];
    story_.push_back(absl::StrCat(kind, " ", detail));
  }

  bool favours_reconciling() const { return setting_.format_version != 0; }

  void BeginOrCommit(int step) {
    dice_.Below(kMaxOpenJobs) >= std::ssize(open_) ? Begin(step) : CommitSome();
  }

  // Notes the table's newest version, or the given one, with the rows that the oracle has.
  void NoteVersion(int64_t version = 0, std::set<std::string> appended = {}) {
    if (!setting_.window) return;
    auto request = ForTable<v1::PlanScanRequest>();
    request.set_version(version);
    v1::Table table;
    const bool has_row_ids = std::ranges::all_of(Read(request, &table), [](const Found& file) {
      return file.task.data_file().has_first_row_id();
    });
    past_.Note(table.version().version(),
               {oracle_.rows(), server_.clock.Now(), has_row_ids, std::move(appended)});
  }

  // Restores or tags a random version, named by its number or by its time.
  void Travel() {
    const auto& versions = past_.versions();
    auto chosen =
        std::prev(versions.end(),
                  1 + dice_.Below(std::min<size_t>(versions.size(), dice_.OneIn(2) ? 8 : 100)));
    v1::PastVersion past;
    past.set_version(chosen->first);
    if (dice_.OneIn(3)) {
      *past.mutable_time() = wire::ToProto(chosen->second.time);
      while (std::next(chosen) != versions.end() &&
             std::next(chosen)->second.time == chosen->second.time) {
        ++chosen;
      }
    }
    const Past::Version then = chosen->second;
    const bool restores = dice_.OneIn(2);
    const absl::Status status = restores ? server_.Restore(past) : server_.Tag("past", past);
    if (absl::IsOutOfRange(status) && has_lost_history_) return;
    Must(status);
    Note(restores ? "restore" : "tag", absl::StrCat(chosen->first));
    if (restores) RollBack(then.rows, then.has_row_ids);
    NoteVersion();
    oracle_.Expect(RowsAt(0), "the index");
    CheckPublished();
    const iceberg::TableMetadata table = *server_.Load().metadata;
    const iceberg::Snapshot* snapshot =
        table.FindSnapshot(table.refs.at(restores ? "main" : "past").snapshot_id);
    if (!std::ranges::equal(ReadPublished(*server_.warehouse, table, snapshot, lake_).rows,
                            then.rows)) {
      throw std::runtime_error("a past version has come back with other rows");
    }
    if (!restores) return;
    if (table.refs.contains("firn-restore-guard")) Note("guard");
    if (snapshot->summary.contains("firn.source-version") && !snapshot->parent_id) {
      Note("restore from the index");
    }
  }

  void RollBack(const Rows& rows, bool has_row_ids) {
    oracle_.RollBack(rows);
    // Rows from before format 3 get new ids, and other snapshots keep their old ones.
    renumbered_ = renumbered_ || !has_row_ids;
    if (renumbered_) row_ids_.clear();
  }

  void Create() {
    v1::CreateTableRequest request = NewTable();
    request.set_schema_json(SchemaJson());
    (*request.mutable_properties())["format-version"] =
        absl::StrCat(setting_.format_version != 0 ? setting_.format_version : 2 + dice_.Below(2));
    (*request.mutable_properties())["firn.expire.enabled"] =
        "false";  // Any snapshot may be rolled back to.
    // Only true if no job appends what depends on a read.
    if (setting_.engines_in_ten > 0 && !mix_.has(Job::kInsertIfAbsent)) {
      (*request.mutable_properties())["firn.commit.blind-appends"] = "true";
    }
    if (setting_.window) {
      (*request.mutable_properties())["firn.publish.window-ms"] =
          absl::StrCat(absl::ToInt64Milliseconds(*setting_.window));
      expires_ = dice_.OneIn(2);
    }
    if (expires_) {
      (*request.mutable_properties())["firn.expire.enabled"] = "true";
      (*request.mutable_properties())["firn.expire.max-snapshots"] = "3";
    }
    lake_ = Lake(Must(catalog_.new_tables().Create(request)).table().location() + "/data");
    server_.SetSpec(kByRegion);
    NoteVersion();
  }

  std::string SchemaJson() const {
    std::vector<std::string> fields;
    for (int id = 1; id <= columns_; ++id) {
      std::string name = absl::StrCat("c", id);
      if (id <= 2) name = id == 1 ? "key" : "region";
      fields.push_back(absl::StrCat(R"({"required": false, "id": )", id, R"(, "name": ")", name,
                                    R"(", "type": ")", promoted_ ? "long" : "int", R"("})"));
    }
    return absl::StrCat(R"({"fields": [)", absl::StrJoin(fields, ","), "]}");
  }

  void Evolve() {
    v1::TableUpdate update;
    const int choice = dice_.OneIn(2) ? favourite_change_ : dice_.Below(8);
    if (choice < 2) {
      Note("change the spec");
      spec_ = spec_ == kByRegion ? kByFives : kByRegion;
      server_.SetSpec(spec_);
    } else if (choice == 2) {
      promoted_ = promoted_ || dice_.OneIn(2);
      ++columns_;
      Note(promoted_ ? "promote the types" : "add a column");
      update.set_set_schema_json(SchemaJson());
    } else if (choice == 3) {
      Note("upgrade");
      update.set_upgrade_format_version(3);
    } else if (choice == 4 && !snapshots_.empty() && !expires_) {
      const auto& [id, rows, has_row_ids] = snapshots_[dice_.Below(snapshots_.size())];
      Note("roll back");
      update.set_rollback_to_snapshot_id(id);
      RollBack(rows, has_row_ids);
    } else if (choice == 5) {
      Note("trim history");
      has_lost_history_ = true;
      // One of these has the rows of removed files archived, and two are past the retention time.
      server_.clock.Move(absl::Hours(100));
      Must(catalog_.upkeep().Run());
    } else if (choice == 6) {
      Note("move out and in");
      has_lost_history_ = true;
      server_.MoveOutAndIn();
    } else if (choice == 7 && !setting_.window) {
      ExpireAsEngine();
    }
    if (update.kind_case() != v1::TableUpdate::KIND_NOT_SET) server_.Update(update);
    NoteVersion();
    oracle_.Expect(RowsAt(0), "the index");
  }

  // Expires all snapshots that no ref names, and deletes the data files that only those had.
  void ExpireAsEngine() {
    Note("expire as an engine");
    server_.ExpireUnnamedSnapshots();
    snapshots_.clear();
    std::set<std::string> kept;
    for (const Found& found : Read(ForTable<v1::PlanScanRequest>())) {
      kept.insert(found.task.data_file().path());
    }
    lake_.DeleteAllBut(kept, /*at_once=*/dice_.OneIn(2));
  }

  // Removes the delete files that apply to no data file now, as an engine's maintenance does.
  void DropUnusedDeletes(v1::Change& change) {
    std::set<std::string> used;
    for (const Found& found : Read(ForTable<v1::PlanScanRequest>())) {
      for (const v1::ContentFile& file : found.task.delete_files()) used.insert(file.path());
    }
    const v1::DiffTableResponse all =
        Must(catalog_.reports().Diff(ForTable<v1::DiffTableRequest>()));
    for (const v1::FileChange& file : all.files()) {
      if (file.content() == v1::FILE_CONTENT_DATA || used.contains(file.path())) continue;
      *change.add_remove_files() = Lake::RefTo(file.path());
    }
  }

  std::vector<Found> Read(const v1::PlanScanRequest& request, v1::Table* table = nullptr) {
    const v1::PlanScanResponse scan = server_.Scan(request);
    if (table != nullptr) *table = scan.table();
    std::vector<Found> found;
    for (const auto& task : scan.tasks()) found.push_back(lake_.Read(task));
    return found;
  }

  std::multiset<Row> RowsAt(int64_t version) {
    auto request = ForTable<v1::PlanScanRequest>();
    request.set_version(version);
    std::multiset<Row> rows;
    for (const Found& file : Read(request)) {
      for (const auto& [row, position] : file.live) rows.insert(row);
      const v1::ContentFile& data = file.task.data_file();
      if (data.has_first_row_id() &&
          row_ids_.try_emplace(data.path(), data.first_row_id()).first->second !=
              data.first_row_id()) {
        throw std::runtime_error("the row ids of " + data.path() + " have changed");
      }
    }
    return rows;
  }

  void Begin(int id) {
    Attempt attempt{.job = mix_.NewJob(id), .request = ForTable<v1::CommitRequest>()};
    const Job& job = attempt.job;
    auto scan = ForTable<v1::PlanScanRequest>();
    *scan.mutable_predicate() = job.predicate();
    v1::Table table;
    const std::vector<Found> found = Read(scan, &table);
    Rows seen;
    for (const Found& file : found) {
      for (const auto& [row, position] : file.live) seen.insert(row);
    }
    attempt.effect = job.On(seen);
    v1::Change& change = *attempt.request.mutable_change() =
        Write(job, attempt.effect, table, found, lake_, dice_);
    if (job.kind == Job::kDropDeletes) DropUnusedDeletes(change);
    attempt.has_bad_map = change.has_row_map() && dice_.OneIn(8) && LoseARow(change, found, lake_);
    if (change.add_files().empty() && change.remove_files().empty()) return;

    change.set_isolation(setting_.isolation != v1::ISOLATION_UNSPECIFIED
                             ? setting_.isolation
                             : static_cast<v1::Isolation>(1 + dice_.Below(2)));
    *change.mutable_read_predicate() = job.predicate();
    if (!job.reads()) change.mutable_read_predicate()->set_constant(false);
    if (job.kind == Job::kUpdate && dice_.OneIn(4)) {
      for (const Found& file : found) change.add_read_files(file.task.data_file().path());
      attempt.relied_on = seen;
    }
    // Only an append that states no predicate is checked against a cached state.
    if (job.kind == Job::kAppend && id % 4 != 0) change.clear_read_predicate();
    attempt.request.set_commit_id(absl::StrCat(id));
    if (!attempt.has_bad_map && dice_.Below(10) < setting_.engines_in_ten) {
      change.set_isolation(v1::ISOLATION_SERIALIZABLE);  // REST has no other.
      const bool keeps_number = change.operation() == v1::OPERATION_REWRITE && dice_.OneIn(2);
      attempt.rest_commit = server_.WriteAsEngine(id, change, keeps_number);
    }
    *attempt.request.mutable_base() = table.version();
    story_.push_back(absl::StrCat("begin ", job.ToString(), " at ", table.version().version(), ": ",
                                  change.ShortDebugString()));
    // Quick compactions and upserts can follow one another while a slow writer is still at work.
    const bool may_be_quick =
        job.kind == Job::kCompact || job.kind == Job::kDropDeletes || job.mode == Job::kByKey;
    if (favours_reconciling() && may_be_quick && !dice_.OneIn(3)) {
      Commit({std::move(attempt)});
    } else {
      open_.push_back(std::move(attempt));
    }
  }

  // Notes how the server has reconciled the commit at `version`, and checks an undo before it.
  void NoteReconciling(int64_t version, const Attempt& attempt) {
    auto request = ForTable<v1::ListHistoryRequest>();
    request.set_page_size(2 * kMaxOpenJobs);
    const v1::ListHistoryResponse history = Must(catalog_.history().List(request));
    const auto find = [&](int64_t wanted) {
      const auto found = std::ranges::find(history.commits(), wanted, &v1::CommitInfo::version);
      return found != history.commits().end() ? *found : v1::CommitInfo();
    };
    const bool has_vectors = find(version).reconciled_vectors() > 0;
    const int undone = find(version - 1).undone_versions_size();
    if (has_vectors) {
      Note(attempt.job.kind == Job::kCompact ? "deletes moved by a rewrite"
                                             : "vectors joined or moved");
    }
    if (undone == 0) return;
    Note(has_vectors ? "undo with vectors" : "undo");
    if (undone > 1) Note("undo of several");
    oracle_.Expect(RowsAt(version - 1), "the index after an undo");
    NoteVersion(version - 1);
  }

  // Commits that are sent together meet inside the pipeline.
  void CommitSome() {
    std::swap(open_[dice_.Below(open_.size())], open_.back());
    const int count = dice_.OneIn(4) ? static_cast<int>(open_.size()) : 1;
    const std::vector<Attempt> attempts(open_.end() - count, open_.end());
    open_.erase(open_.end() - count, open_.end());
    Commit(attempts);
  }

  void Commit(const std::vector<Attempt>& attempts) {
    const int count = static_cast<int>(attempts.size());
    const bool nests = count > 1 && !attempts.front().rest_commit && dice_.OneIn(2);
    // In order where a check is waived: the search for a seed that shows it must not rest on luck.
    const bool is_in_order = nests || setting_.waived_rule || setting_.waived_safeguard;
    Answers answers =
        SendAll(catalog_, attempts, is_in_order ? std::launch::deferred : std::launch::async);
    if (nests && LandWithinFirst(answers)) Note("overtaken");
    std::map<int64_t, std::pair<const Attempt*, const char*>> accepted;
    for (int i = 0; i < count; ++i) {
      const absl::StatusOr<Landing> answer = answers[i].get();
      if (const auto conflict = wire::GetConflict(answer.status())) {
        Note(absl::StrCat(attempts[i].rest_commit ? "REST " : "", wire::ToString(conflict->code())),
             attempts[i].job.ToString());
      } else if (attempts[i].has_bad_map && absl::IsInvalidArgument(answer.status())) {
        Note("bad map");
      } else {
        const Landing landing = Must(answer);
        accepted[landing.version] = {&attempts[i], landing.path};
      }
    }
    for (const auto& [version, how] : accepted) {
      const auto [attempt, path] = how;
      const bool behind = version > attempt->request.base().version() + 1;
      Note(absl::StrCat(path, wire::ToString(attempt->request.change().operation()),
                        behind ? " from behind" : ""),
           absl::StrCat(attempt->job.ToString(), " as ", version));
      NoteReconciling(version, *attempt);
      oracle_.Accept(*attempt, RowsAt(version));
      std::set<std::string> appended;
      if (attempt->request.change().operation() == v1::OPERATION_APPEND) {
        for (const v1::ContentFile& file : attempt->request.change().add_files()) {
          appended.insert(file.path());
        }
      }
      NoteVersion(version, std::move(appended));
    }
  }

  void CheckPublished() {
    const catalog::MetadataFile file = server_.Load();
    const Published published =
        ReadPublished(*server_.warehouse, *file.metadata, file.metadata->current_snapshot(), lake_);
    oracle_.Expect(published.rows, "the manifests");
    if (setting_.window) CheckPast(*file.metadata);
    std::map<std::string, int64_t> indexed;
    for (const Found& found : Read(ForTable<v1::PlanScanRequest>())) {
      const v1::ContentFile& data = found.task.data_file();
      if (data.has_first_row_id()) indexed[data.path()] = data.first_row_id();
    }
    if (indexed != published.first_row_ids) {
      throw std::runtime_error("the index has other row ids than the manifests");
    }
    if (const iceberg::Snapshot* snapshot = file.metadata->current_snapshot()) {
      snapshots_.emplace_back(snapshot->id, oracle_.rows(), snapshot->first_row_id.has_value());
    }
  }

  void CheckPast(const iceberg::TableMetadata& table) {
    const auto read = [&](const iceberg::Snapshot& snapshot) {
      return ReadPublished(*server_.warehouse, table, &snapshot, lake_);
    };
    tally_["window of two snapshots"] += past_.CheckSnapshots(table, read);
    for (int i = 0; i < 5; ++i) {
      const auto& [number, version] =
          *std::next(past_.versions().begin(), dice_.Below(past_.versions().size()));
      const absl::Time moment =
          std::min(version.time + absl::Milliseconds(dice_.Below(dice_.OneIn(2) ? 2 : 200)),
                   server_.clock.Now());
      if (past_.CheckAsOf(table, moment, *setting_.window, read)) ++tally_["as of"];
    }
  }

  Server& server_;
  catalog::Catalog& catalog_;
  const Setting& setting_;
  Dice dice_;
  Mix mix_{dice_, favours_reconciling()};
  // Only an engine's expiry can take away the files that an undo needs.
  const int favourite_change_ = favours_reconciling() && dice_.OneIn(2) ? 7 : dice_.Below(8);
  Tally& tally_;
  Lake lake_{""};
  Oracle oracle_;
  Past past_;
  std::vector<Attempt> open_;
  std::vector<std::tuple<int64_t, Rows, bool>> snapshots_;
  std::map<std::string, int64_t> row_ids_;
  Spec spec_ = kByRegion;
  int columns_ = 2;
  bool promoted_ = false;
  bool renumbered_ = false;
  bool expires_ = false;
  bool has_lost_history_ = false;
  std::vector<std::string> story_;
};

}  // namespace

std::optional<Failure> PlayHistories(const Setting& setting, int first_seed, int count,
                                     Tally& tally) {
  log::SetLevel(log::Level::kWarning);
  Server server(setting);
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    History history(server, setting, seed, tally);
    try {
      history.Play();
    } catch (const std::runtime_error& error) {
      return Failure{seed, error.what(), history.story()};
    }
  }
  return std::nullopt;
}

}  // namespace firn::model
