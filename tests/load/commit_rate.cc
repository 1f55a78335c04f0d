// commit-rate HOST:PORT WRITERS SECONDS
// Appends to one new table from closed-loop writers, checks it, drops it, and prints the rate.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "firn/client.h"
#include "util/status.h"
#include "util/uuid.h"

namespace firn {
namespace {

struct Writer {
  std::vector<absl::Duration> latencies;
  absl::Status failure;
};

absl::StatusOr<v1::Table> CreateTable(const Client& client) {
  v1::CreateNamespaceRequest parent;
  parent.add_namespace_("load_" + NewUuid());
  RETURN_IF_ERROR(client.CreateNamespace(parent));
  v1::CreateTableRequest request;
  *request.mutable_table()->mutable_namespace_() = parent.namespace_();
  request.mutable_table()->set_name("hot");
  request.set_schema_json(
      R"({"fields": [{"id": 1, "name": "id", "type": "long", "required": true}]})");
  return client.CreateTable(request);
}

void Append(const Client& client, const v1::Table& table, absl::Time end, Writer& writer) {
  v1::CommitRequest request;
  *request.mutable_table() = table.name();
  request.mutable_change()->set_operation(v1::OPERATION_APPEND);
  v1::ContentFile& file = *request.mutable_change()->add_add_files();
  file.set_record_count(1000);
  file.set_size_bytes(1 << 20);
  v1::ColumnStats& ids = *file.add_columns();
  ids.set_field_id(1);
  ids.mutable_lower_bound()->set_long_value(0);
  ids.mutable_upper_bound()->set_long_value(999);
  for (absl::Time start = absl::Now(); start < end && writer.failure.ok(); start = absl::Now()) {
    file.set_path(absl::StrCat(table.location(), "/data/", NewUuid(), ".parquet"));
    writer.failure = client.Commit(request).status;
    writer.latencies.push_back(absl::Now() - start);
  }
}

absl::Status CheckAndDrop(const Client& client, const v1::TableName& name, size_t commits) {
  v1::PlanScanRequest everything;
  *everything.mutable_table() = name;
  ASSIGN_OR_RETURN(const Scan scan, client.PlanScan(everything));
  if (scan.tasks.size() != commits) {
    return absl::DataLossError(
        absl::StrCat(commits, " commits left ", scan.tasks.size(), " files"));
  }
  v1::DropTableRequest table;
  *table.mutable_table() = name;
  table.set_purge(true);
  RETURN_IF_ERROR(client.DropTable(table).status());
  v1::DropNamespaceRequest parent;
  *parent.mutable_namespace_() = name.namespace_();
  return client.DropNamespace(parent);
}

absl::Status Run(const std::string& address, int count, int seconds) {
  // With no resends, any conflict or retry ends the run.
  const Client client({.address = address, .writer = "commit-rate", .resend = {.max_attempts = 1}});
  ASSIGN_OR_RETURN(const v1::Table table, CreateTable(client));
  std::vector<Writer> writers(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  const absl::Time start = absl::Now();
  for (Writer& writer : writers) {
    threads.emplace_back([&] { Append(client, table, start + absl::Seconds(seconds), writer); });
  }
  threads.clear();
  v1::GetTableRequest publish;
  *publish.mutable_table() = table.name();
  RETURN_IF_ERROR(client.GetTable(publish).status());
  const double elapsed = absl::ToDoubleSeconds(absl::Now() - start);

  std::vector<absl::Duration> latencies;
  for (const Writer& writer : writers) {
    RETURN_IF_ERROR(writer.failure);
    latencies.insert(latencies.end(), writer.latencies.begin(), writer.latencies.end());
  }
  RETURN_IF_ERROR(CheckAndDrop(client, table.name(), latencies.size()));
  std::ranges::sort(latencies);
  const auto percentile = [&](size_t p) {
    return absl::ToDoubleMilliseconds(latencies[latencies.size() * p / 100]);
  };
  absl::PrintF("%d writers: %.0f commits/s, p50 %.2f ms, p99 %.2f ms\n", count,
               static_cast<double>(latencies.size()) / elapsed, percentile(50), percentile(99));
  return absl::OkStatus();
}

}  // namespace
}  // namespace firn

int main(int argc, char** argv) {
  int writers = 0;
  int seconds = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[2], &writers) || !absl::SimpleAtoi(argv[3], &seconds) ||
      std::min(writers, seconds) < 1) {
    std::cerr << "usage: commit-rate HOST:PORT WRITERS SECONDS\n";
    return 2;
  }
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As the server does.
  const absl::Status status = firn::Run(argv[1], writers, seconds);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
