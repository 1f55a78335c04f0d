#include <future>
#include <iostream>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/bench/workloads/workload.h"
#include "client/cli/commands/commands.h"
#include "client/cli/flags/session.h"
#include "client/cli/print/bench_report.h"
#include "client/cli/print/exit.h"
#include "client/cli/print/output.h"
#include "common/util/status.h"

namespace firn::cli {
namespace bench {
namespace {

constexpr int kMaxWriters = 4096;
constexpr double kMaxSeconds = 7 * 24 * 3600;

using WorkloadFactory = std::unique_ptr<Workload> (*)(const WorkloadContext&);

class Runner {
 public:
  Runner(const Session& session, const Options& options, WorkloadFactory make)
      : options_(options), workload_(make({options, session.client.options(), collector_})) {}

  absl::StatusOr<Result> Run() {
    absl::StatusOr<Result> result = Measure();
    // Keep the tables after a failed consistency check, as evidence.
    const bool keep = options_.keep || absl::IsDataLoss(result.status());
    const absl::Status removed = keep ? absl::OkStatus() : workload_->TearDown();
    if (result.ok()) {
      RETURN_IF_ERROR(Within(removed, "cannot remove namespace ", workload_->namespace_name()));
    } else if (keep || !removed.ok()) {
      return absl::Status(result.status().code(),
                          absl::StrCat(result.status().message(), "; namespace ",
                                       workload_->namespace_name(), " may be left"));
    }
    return result;
  }

 private:
  absl::StatusOr<Result> Measure() {
    PrintProgress("setting up");
    RETURN_IF_ERROR(workload_->SetUp());
    RETURN_IF_ERROR(workload_->Publish());
    if (options_.warm_up > 0) RETURN_IF_ERROR(RunPhase("warm-up", options_.warm_up).status());
    ASSIGN_OR_RETURN(Result result, RunPhase("load", options_.seconds));
    PrintProgress("checking");
    ASSIGN_OR_RETURN(result.check, workload_->Check());
    result.namespace_name = workload_->namespace_name();
    return result;
  }

  absl::StatusOr<Result> RunPhase(const char* name, double seconds) {
    collector_.Clear();
    Result result;
    Phase phase(seconds, options_.rate);
    std::future<absl::Status> running =
        std::async(std::launch::async, [&] { return workload_->Run(phase); });
    int64_t before = 0;
    for (int second = 1; running.wait_until(phase.start() + std::chrono::seconds(second)) ==
                         std::future_status::timeout;
         ++second) {
      const Stats stats = collector_.stats();
      const int64_t last_second = stats.all.count() - std::exchange(before, stats.all.count());
      result.per_second.push_back(last_second);
      PrintProgress(
          absl::StrFormat("%-7s %4d s %s", name, second, ProgressLine(stats, last_second)));
    }
    RETURN_IF_ERROR(running.get());
    result.load = Since(phase.start());
    result.missed = phase.missed();
    result.stats = collector_.stats();
    PrintProgress("publishing");
    RETURN_IF_ERROR(workload_->Publish());
    result.publishing = Since(phase.start()) - result.load;
    return result;
  }

  void PrintProgress(const std::string& line) const {
    if (!options_.quiet) std::cerr << line << '\n';
  }

  const Options& options_;
  StatsCollector collector_;
  std::unique_ptr<Workload> workload_;
};

// Sets a workload up, warms it up, measures it, checks it, removes its tables and prints the
// result.
absl::Status Run(const Session& session, const Options& options, WorkloadFactory make) {
  absl::SetMutexDeadlockDetectionMode(
      absl::OnDeadlockCycle::kIgnore);  // Detection slows gRPC down.
  CatchInterrupt();
  ASSIGN_OR_RETURN(const Result result, Runner(session, options, make).Run());
  session.json ? PrintJson(ToJson(options, result)) : Print(options, result);
  return absl::OkStatus();
}

// Declares one workload's flags. The constructor adds the flags that every workload has.
class WorkloadFlags {
 public:
  WorkloadFlags(Command command, std::shared_ptr<Options> options)
      : command_(command), options_(std::move(options)) {
    Number("--writers", &Options::writers, 1, kMaxWriters, "How many operations may be under way");
    Number("--seconds", &Options::seconds, 0.01, kMaxSeconds, "How long to measure");
    Number("--warm-up", &Options::warm_up, 0.0, kMaxSeconds, "Seconds of load before that");
    Number(
        "--rate", &Options::rate, 0.01, 1e7,
        "Start this many a second, and time each from when it was due; by default a closed loop");
    Number("--columns", &Options::columns, 1, 10'000, "Of each table; files have stats for all");
    command_.AddSwitch("--keep", &options_->keep, "Leave the tables behind");
    command_.AddSwitch("--quiet", &options_->quiet, "Show no progress");
  }

  template <typename T>
  WorkloadFlags& Number(const char* name, T Options::* member, std::type_identity_t<T> least,
                        std::type_identity_t<T> most, const char* help) {
    T& value = (*options_).*member;
    Flag flag = command_.AddOption(name, &value, help).Bounds(least, most);
    if (value != 0) flag.ShowDefault();
    return *this;
  }

  WorkloadFlags& Streams() {
    command_.AddSwitch("--streams", &options_->streams, "Commit as a stream for each writer");
    return *this;
  }

  WorkloadFlags& Tables(const char* help) {
    return Number("--tables", &Options::tables, 1, 10'000'000, help);
  }

  WorkloadFlags& Files() {
    return Number("--files", &Options::files, 0, 1'000'000'000,
                  "That a table starts with, 100 to a partition");
  }

  WorkloadFlags& Connections() {
    return Number("--connections", &Options::connections, 1, kMaxWriters,
                  "For a closed loop; each has a thread");
  }

  WorkloadFlags& Isolation() {
    command_.AddOption("--isolation", &options_->isolation, "Of the MERGEs and deletes")
        .OneOf({"serializable", "snapshot"})
        .ShowDefault();
    return *this;
  }

  WorkloadFlags& Rest() {
    const auto is_header = [](const std::string& text) {
      const size_t colon = text.find(':');
      const bool fits = colon != 0 && colon != std::string::npos &&
                        text.find_first_of("\r\n") == std::string::npos;
      return fits ? "" : "must be one line, such as 'Authorization: Bearer TOKEN'";
    };
    command_.AddOption("--url", &options_->url, "Any Iceberg REST catalog, without /v1")
        .ShowDefault();
    command_.AddOption("--warehouse", &options_->warehouse, "For catalogs that serve several");
    command_
        .AddRepeated("--header", "'NAME: VALUE'", &options_->headers, "Send it with every request")
        .Check(is_header);
    command_.AddSwitch("--gzip", &options_->gzip, "Accept compressed answers");
    return *this;
  }

 private:
  Command command_;
  std::shared_ptr<Options> options_;
};

void AddWorkloads(Command& group) {
  const auto add = [&](Options defaults, WorkloadFactory make, const char* help,
                       const char* example) {
    const auto options = std::make_shared<Options>(std::move(defaults));
    const auto run = [options, make](const Session& session) {
      return ReportResult(Run(session, *options, make), session.json);
    };
    const std::string& name = options->workload;
    return WorkloadFlags(
        group.AddSubcommand(name, help, absl::StrCat("firn bench ", name, " ", example), run),
        options);
  };
  add({.workload = "hot-append", .writers = 64}, NewAppends, "Append to one table",
      "--writers 256 --seconds 60")
      .Streams()
      .Files()
      .Connections();
  add({.workload = "many-tables", .writers = 64, .tables = 1000}, NewAppends,
      "Append to each of many tables in turn", "--tables 10000 --rate 600")
      .Tables("How many")
      .Files()
      .Connections();
  add({.workload = "mixed", .files = 1000}, NewMixed,
      "Streams, MERGEs, deletes, compactions and readers on one table",
      "--overlap 0.5 --isolation snapshot")
      .Number("--overlap", &Options::overlap, 0, 1,
              "The share of operations in the one partition that all jobs use")
      .Isolation()
      .Files();
  add({.workload = "upserts", .writers = 64, .files = 8000, .columns = 20}, NewUpserts,
      "Replace one file in each commit, with no conflicts", "--files 1000000 --hot 8000")
      .Number("--hot", &Options::hot, 0, 1'000'000'000,
              "How many of the files change; by default all")
      .Isolation()
      .Files();
  add({.workload = "swap"}, NewSwaps,
      "Swap the pointer; needs the server's warehouse at the same path", "--writers 8 --tables 8")
      .Tables("That the writers are spread over");
  add({.workload = "plan", .files = 10'000}, NewPlans, "Plan scans of one partition",
      "--files 1000000")
      .Files();
  add({.workload = "stale", .writers = 1}, NewStaleCommits,
      "Make serializable commits from an old base", "--behind 10000")
      .Number("--behind", &Options::behind, 0, 100'000'000,
              "How many commits each is judged against");
  add({.workload = "rest-commit"}, NewRestCommits, "Set table properties over Iceberg REST",
      "--url http://127.0.0.1:8181 --tables 16")
      .Tables("That the writers are spread over")
      .Rest();
  add({.workload = "rest-load"}, NewRestLoads, "Load a table over Iceberg REST",
      "--snapshots 100 --gzip")
      .Number("--snapshots", &Options::snapshots, 0, 100'000, "That the table has")
      .Rest();
}

}  // namespace
}  // namespace bench

void AddBenchCommands(Command& root) {
  Command group = root.AddGroup("bench", "Put a server under load, and check what it kept");
  group.RequireSubcommand();
  bench::AddWorkloads(group);
}

}  // namespace firn::cli
