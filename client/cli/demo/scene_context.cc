#include "client/cli/demo/scene_context.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "absl/strings/str_join.h"
#include "client/cli/parse/short_forms.h"
#include "client/cli/parse/where.h"
#include "common/iceberg/schema/schema_json.h"
#include "common/iceberg/vectors/puffin.h"
#include "common/util/status.h"
#include "common/util/text_file.h"
#include "common/util/units.h"

namespace firn::cli::demo {
namespace {

const iceberg::Schema& DemoSchema() {
  static const iceberg::Schema kSchema = *ReadSchema("id long, region string");
  return kSchema;
}

}  // namespace

absl::Status SceneContext::SetUp() {
  v1::CreateTableRequest request;
  *request.mutable_table() = name_;
  request.set_schema_json(ToJson(DemoSchema()));
  request.set_partition_spec_json(ToJson(*ReadPartitionSpec("region", DemoSchema())));
  request.mutable_properties()->insert({"format-version", "3"});
  ASSIGN_OR_RETURN(table_, admin_.CreateTable(request));
  return Prepare("loader", v1::OPERATION_APPEND, {},
                 {{"A", "eu", 1, 10}, {"B", "eu", 11, 20}, {"C", "us", 21, 30}})
      .Commit()
      .status;
}

Client SceneContext::Connect(const std::string& writer) {
  ClientOptions options = admin_.options();
  options.writer = writer;
  options.log = [this, writer](const std::string& line) {
    // Drop the table's name from the start of the client's log line.
    Log(absl::StrCat(writer, line.substr(std::min(line.find(':'), line.size()))));
  };
  return Client(options);
}

Job SceneContext::Prepare(const std::string& writer, v1::Operation operation,
                          std::initializer_list<const char*> remove,
                          std::initializer_list<File> add, const char* where) {
  Job job{Connect(writer)};
  v1::GetTableRequest read;
  *read.mutable_table() = name_;
  read.set_omit_pointer(true);
  const absl::StatusOr<v1::Table> table = job.client.GetTable(read);
  Expect(table.ok());
  if (table.ok()) *job.request.mutable_base() = table->version();
  *job.request.mutable_table() = name_;
  v1::Change& change = *job.request.mutable_change();
  change.set_operation(operation);
  for (const char* name : remove) change.add_remove_files()->set_path(PathOf(name));
  for (const File& file : add) *change.add_add_files() = ToContentFile(file);
  if (where != nullptr) *change.mutable_read_predicate() = Where(where);
  return job;
}

v1::ContentFile SceneContext::ToContentFile(const File& file) const {
  v1::ContentFile out;
  out.set_path(PathOf(file.name));
  out.add_partition()->set_string_value(file.region);
  out.set_record_count(file.last_id - file.first_id + 1);
  out.set_size_bytes(out.record_count() * 100);
  v1::ColumnStats& ids = *out.add_columns();
  ids.set_field_id(DemoSchema().Find("id")->id());
  ids.mutable_lower_bound()->set_long_value(file.first_id);
  ids.mutable_upper_bound()->set_long_value(file.last_id);
  return out;
}

bool SceneContext::Write(const std::string& path, const std::string& contents) {
  // The server has made the table's folder, so it is there if both share a disk.
  std::error_code error;
  std::filesystem::create_directory(LocalPath(table_.location()) + "/data", error);
  if (std::ofstream(LocalPath(path), std::ios::binary) << contents << std::flush) return true;
  Log("Not played: it needs to write to the server's warehouse, and this process cannot.");
  return false;
}

bool SceneContext::Store(std::initializer_list<const char*> names) {
  return std::ranges::all_of(names, [&](const char* name) { return Write(PathOf(name), name); });
}

bool SceneContext::AddVector(Job& job, const File& file, int64_t id) {
  iceberg::Positions positions;
  positions.Add(id - file.first_id);
  const auto [vector, contents] =
      iceberg::WriteVector(absl::StrCat(table_.location(), "/data/", id, ".puffin"),
                           {.path = PathOf(file.name)}, positions);
  v1::ContentFile& out = *job.request.mutable_change()->add_add_files();
  out.set_path(vector.path);
  out.set_content(v1::FILE_CONTENT_POSITION_DELETES);
  out.set_format(v1::FILE_FORMAT_PUFFIN);
  out.add_partition()->set_string_value(file.region);
  out.set_record_count(vector.record_count);
  out.set_size_bytes(vector.size_bytes);
  out.set_referenced_data_file(vector.referenced_data_file);
  out.set_content_offset(vector.content_offset.value_or(0));
  out.set_content_size_bytes(vector.content_size_bytes.value_or(0));
  *out.add_row_bounds()->mutable_columns() = ToContentFile({"", "", id, id}).columns();
  return Write(vector.path, contents);
}

v1::Predicate Where(const char* text) { return *ReadWhere(text, DemoSchema()); }

std::string SceneContext::Files(int64_t version) {
  v1::PlanScanRequest request;
  *request.mutable_table() = name_;
  request.set_version(version);
  const absl::StatusOr<Scan> scan = admin_.PlanScan(request);
  if (!scan.ok()) return scan.status().ToString();
  std::vector<std::string> names;
  for (const auto& task : scan->tasks) {
    names.push_back(std::filesystem::path(task.data_file().path()).stem());
  }
  std::ranges::sort(names);
  return absl::StrJoin(names, " ");
}

void SceneContext::Log(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  story_.push_back(line);
}

Outcome SceneContext::LogOutcome(const std::string& writer, Outcome outcome) {
  Log(absl::StrCat(writer, ": ", ToString(outcome)));
  return outcome;
}

void SceneContext::Expect(bool holds) {
  const std::scoped_lock lock(mutex_);
  as_expected_ &= holds;
}

void SceneContext::ExpectFiles(const std::string& names) {
  const std::string actual = Files();
  Log("The table now has " + actual + ".");
  Expect(actual == names);
}

void SceneContext::ExpectDeletedRows(int64_t count) {
  v1::PlanScanRequest request;
  *request.mutable_table() = name_;
  int64_t deleted = 0;
  Expect(admin_
             .PlanScan(request,
                       [&](const v1::PlanScanResponse::Task& task) {
                         for (const v1::ContentFile& vector : task.delete_files()) {
                           deleted += vector.record_count();
                           Log(absl::StrCat(
                               "One vector deletes ", Count(vector.record_count(), "row"), " of ",
                               std::filesystem::path(task.data_file().path()).stem().string(),
                               "."));
                         }
                       })
             .ok());
  Expect(deleted == count);
}

std::string SceneContext::PathOf(const std::string& name) const {
  return absl::StrCat(table_.location(), "/data/", name, ".parquet");
}

void Race(const std::function<void()>& first, const std::function<void()>& second) {
  std::latch start(2);
  const std::jthread other([&] {
    start.arrive_and_wait();
    second();
  });
  start.arrive_and_wait();
  first();
}

}  // namespace firn::cli::demo
