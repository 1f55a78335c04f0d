// What the demo's scenes are played with.
#pragma once

#include <functional>
#include <initializer_list>
#include <mutex>
#include <string>
#include <vector>

#include "firn/client.h"

namespace firn::cli::demo {

// A data file. It exists only in name, as a commit never opens its files.
struct File {
  std::string name;
  std::string region;
  int64_t first_id = 0;
  int64_t last_id = 0;
};

// A writer with a connection of its own, which has read the table.
struct Job {
  Client client;
  v1::CommitRequest request;

  Outcome Commit() const { return client.Commit(request); }
};

// One scene's table, and its story so far. The table has the columns `id` and `region`, is
// partitioned by region, and starts with A (eu, 1-10), B (eu, 11-20) and C (us, 21-30).
class Stage {
 public:
  Stage(const Client& director, v1::TableName name) : director_(director), name_(std::move(name)) {}

  absl::Status SetUp();

  const v1::Table& table() const { return table_; }
  Client Connect(const std::string& writer);

  // A job that reads the table now, finds the rows `where` and prepares this change.
  Job Prepare(const std::string& writer, v1::Operation operation,
              std::initializer_list<const char*> remove, std::initializer_list<File> add,
              const char* where = nullptr);
  v1::ContentFile Describe(const File& file) const;

  // The names of the live files at `version`, or now if it is zero, such as "A B C".
  std::string Files(int64_t version = 0);

  // These three are thread-safe.
  void Say(const std::string& line);
  // Tells what became of a writer's commit, and passes the outcome on.
  Outcome Tell(const std::string& writer, Outcome outcome);
  // The scene fails unless `holds`.
  void Expect(bool holds);

  Outcome Commit(const Job& job) { return Tell(job.client.options().writer, job.Commit()); }
  // Says which files the table has, and expects these.
  void ExpectFiles(const std::string& names);

  const std::vector<std::string>& story() const { return story_; }
  bool as_expected() const { return as_expected_; }

 private:
  std::string PathOf(const std::string& name) const;

  const Client& director_;
  v1::TableName name_;
  v1::Table table_;
  std::mutex mutex_;
  std::vector<std::string> story_;
  bool as_expected_ = true;
};

v1::Predicate Where(const char* text);

// Runs both at the same moment, on two threads.
void Race(const std::function<void()>& first, const std::function<void()>& second);

}  // namespace firn::cli::demo
