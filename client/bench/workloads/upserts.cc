// upserts: each commit replaces one file, having read one key of it. The writers share out the
// newest --hot files of the table, so that no two of them conflict.
#include <algorithm>
#include <random>

#include "absl/hash/hash.h"
#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/bench/files.h"
#include "client/bench/workloads/commit_workload.h"
#include "common/util/status.h"

namespace firn::cli::bench {
namespace {

// File number n holds the keys from n * kKeysPerFile on, in the column with kKeyFieldId.
constexpr int64_t kKeysPerFile = 100'000;
constexpr int kKeyFieldId = 2;

class Upserts final : public CommitWorkload {
 public:
  explicit Upserts(const WorkloadContext& context)
      : CommitWorkload(context, "upsert"),
        hot_(options().hot > 0 ? std::min(options().hot, options().files) : options().files),
        generations_(hot_),
        bases_(options().writers),
        slots_(options().writers) {}

  absl::Status SetUp() override {
    if (hot_ < options().writers) {
      return Invalid("each writer needs a file; raise --files or --hot");
    }
    if (options().columns < kKeyFieldId) return Invalid("--columns must be at least ", kKeyFieldId);
    RETURN_IF_ERROR(GrpcWorkload::SetUp());
    ASSIGN_OR_RETURN(const v1::Table filled, Get(table()));
    std::ranges::fill(bases_, filled.version().version());
    return absl::OkStatus();
  }

 private:
  v1::ContentFile InitialFile(const Table& target, int64_t number) const override {
    v1::ContentFile file = NewFile(target.location, 0, options().columns);
    Describe(target, number, 0, file);
    return file;
  }

  // Makes `file` the file `number` after `generation` upserts. Its name and its bounds look random,
  // as real ones do, but follow from those two numbers, so that a million paths need not be kept.
  static void Describe(const Table& target, int64_t number, int64_t generation,
                       v1::ContentFile& file) {
    const int64_t shard = number / kFilesPerShard;
    file.mutable_partition(0)->set_long_value(shard);
    file.mutable_columns(0)->mutable_lower_bound()->set_long_value(shard);
    file.mutable_columns(0)->mutable_upper_bound()->set_long_value(shard);
    file.set_path(Path(target, number, generation));
    std::minstd_rand random(absl::HashOf(generation, number));
    for (v1::ColumnStats& stats : *file.mutable_columns()) {
      if (stats.field_id() < kKeyFieldId) continue;
      const bool is_key = stats.field_id() == kKeyFieldId;
      const int64_t lower = is_key ? number * kKeysPerFile : static_cast<int64_t>(random());
      stats.mutable_lower_bound()->set_long_value(lower);
      stats.mutable_upper_bound()->set_long_value(
          lower + (is_key ? kKeysPerFile - 1 : static_cast<int64_t>(random())));
    }
  }

  static std::string Path(const Table& target, int64_t number, int64_t generation) {
    return absl::StrFormat("%s/data/%016x-%d-%d.parquet", target.location,
                           absl::HashOf(number, generation), number, generation);
  }

  Table& Fill(int writer, v1::CommitRequest& request) override {
    thread_local absl::BitGen random;
    const int64_t writers = options().writers;
    const int64_t slot = writer + (writers * absl::Uniform<int64_t>(random, 0, hot_ / writers));
    const int64_t number = options().files - hot_ + slot;
    slots_[writer] = slot;

    if (!request.has_change()) request = NewUpsert();
    request.mutable_base()->set_version(bases_[writer]);
    v1::Change& change = *request.mutable_change();
    change.mutable_remove_files(0)->set_path(Path(table(), number, generations_[slot]));
    Describe(table(), number, generations_[slot] + 1, *change.mutable_add_files(0));
    v1::Comparison& key = *change.mutable_read_predicate()->mutable_comparison();
    key.mutable_values(0)->set_long_value(number * kKeysPerFile);
    return table();
  }

  // A request for Fill to complete.
  v1::CommitRequest NewUpsert() {
    v1::CommitRequest request = NewCommit(table(), v1::OPERATION_OVERWRITE);
    request.mutable_change()->add_remove_files();
    AddFile(table(), 0, request);
    v1::Comparison& key = *request.mutable_change()->mutable_read_predicate()->mutable_comparison();
    key.set_column(absl::StrCat("c", kKeyFieldId));
    key.set_op(v1::Comparison::OPERATOR_EQ);
    key.add_values();
    return request;
  }

  void OnLanded(int writer, int64_t version) override {
    ++generations_[slots_[writer]];
    bases_[writer] = version;
  }

  const int64_t hot_;
  std::vector<int32_t> generations_;  // Of each of the hot files.
  std::vector<int64_t> bases_;        // The version of each writer's last commit.
  std::vector<int64_t> slots_;        // The hot file of each writer's commit in flight.
};

}  // namespace

std::unique_ptr<Workload> NewUpserts(const WorkloadContext& context) {
  return std::make_unique<Upserts>(context);
}

}  // namespace firn::cli::bench
