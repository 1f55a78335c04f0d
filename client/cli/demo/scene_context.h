// The table, writers and assertions that the scenes of `firn demo` use.
#pragma once

#include <functional>
#include <initializer_list>
#include <mutex>
#include <string>
#include <vector>

#include "firn/client.h"

namespace firn::cli::demo {

// A made-up data file, with one row for each id. The server never opens a data file.
struct File {
  std::string name;
  std::string region;
  int64_t first_id = 0;
  int64_t last_id = 0;
};

// A writer with its own connection, and the commit that it has prepared.
struct Job {
  Client client;
  v1::CommitRequest request;

  Outcome Commit() const { return client.Commit(request); }
};

// One scene's table, and the lines that the scene has logged. The table has the columns `id` and
// `region`, is in format 3, is partitioned by region, and starts with A (eu, 1-10), B (eu, 11-20)
// and C (us, 21-30).
class SceneContext {
 public:
  SceneContext(const Client& admin, v1::TableName name) : admin_(admin), name_(std::move(name)) {}

  absl::Status SetUp();

  const v1::Table& table() const { return table_; }
  Client Connect(const std::string& writer);

  // Prepares a commit based on the table's current version, with `where` as its read predicate.
  Job Prepare(const std::string& writer, v1::Operation operation,
              std::initializer_list<const char*> remove, std::initializer_list<File> add,
              const char* where = nullptr);
  v1::ContentFile ToContentFile(const File& file) const;

  // These two write to the warehouse. If this process cannot, they say that the scene is not
  // played, and return false. Store writes stand-ins for data files, which the server may look for.
  // AddVector makes the job delete the row `id` of `file`, and say which id that is.
  bool Store(std::initializer_list<const char*> names);
  bool AddVector(Job& job, const File& file, int64_t id);

  // The names of the live files at `version`, or now if it is zero, such as "A B C".
  std::string Files(int64_t version = 0);

  // Log, LogOutcome and Expect are thread-safe.
  void Log(const std::string& line);
  // Logs the outcome of a writer's commit, and returns that outcome.
  Outcome LogOutcome(const std::string& writer, Outcome outcome);
  // The scene fails unless `holds`.
  void Expect(bool holds);

  Outcome Commit(const Job& job) { return LogOutcome(job.client.options().writer, job.Commit()); }
  // Logs the table's live files, and fails the scene unless they are `names`.
  void ExpectFiles(const std::string& names);
  // Logs how many rows the live vectors delete, and fails the scene unless that is `count`.
  void ExpectDeletedRows(int64_t count);

  const std::vector<std::string>& story() const { return story_; }
  bool as_expected() const { return as_expected_; }

 private:
  std::string PathOf(const std::string& name) const;
  bool Write(const std::string& path, const std::string& contents);

  const Client& admin_;
  v1::TableName name_;
  v1::Table table_;
  std::mutex mutex_;
  std::vector<std::string> story_;
  bool as_expected_ = true;
};

v1::Predicate Where(const char* text);

// Starts `first` and `second` at the same moment on two threads, and waits for both.
void Race(const std::function<void()>& first, const std::function<void()>& second);

}  // namespace firn::cli::demo
