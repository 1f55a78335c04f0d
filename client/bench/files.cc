#include "client/bench/files.h"

#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/iceberg/encoding/json.h"
#include "common/util/text_file.h"
#include "common/util/uuid.h"

namespace firn::cli::bench {
namespace {

constexpr int64_t kRows = 100'000;
constexpr int64_t kBytesPerColumn = 400'000;

}  // namespace

std::string SchemaJson(int columns) {
  std::string json = R"({"type":"struct","schema-id":0,"fields":[)"
                     R"({"id":1,"name":"shard","type":"int","required":true})";
  for (int id = 2; id <= columns; ++id) {
    absl::StrAppend(&json, R"(,{"id":)", id, R"(,"name":"c)", id,
                    R"(","type":"long","required":false})");
  }
  return json + "]}";
}

std::string PartitionSpecJson() {
  return R"({"spec-id":0,"fields":[)"
         R"({"source-id":1,"field-id":1000,"name":"shard","transform":"identity"}]})";
}

v1::ContentFile NewFile(const std::string& table_location, int64_t shard, int columns) {
  v1::ContentFile file;
  file.set_path(NewPath(table_location));
  file.add_partition()->set_long_value(shard);
  file.set_record_count(kRows);
  file.set_size_bytes(kBytesPerColumn * columns);
  for (int id = 1; id <= columns; ++id) {
    v1::ColumnStats& stats = *file.add_columns();
    stats.set_field_id(id);
    stats.set_value_count(kRows);
    stats.set_null_count(0);
    stats.mutable_lower_bound()->set_long_value(shard);
    stats.mutable_upper_bound()->set_long_value(id == 1 ? shard : shard + kRows);
  }
  return file;
}

std::string NewPath(const std::string& table_location) {
  return absl::StrCat(table_location, "/data/", NewUuid(), ".parquet");
}

nlohmann::json ReadMetadata(absl::string_view location) {
  std::ostringstream contents;
  contents << std::ifstream(LocalPath(location)).rdbuf();
  return iceberg::Parsing([&] { return iceberg::ParseJsonFile(contents.str()); })
      .value_or(nlohmann::json());
}

v1::Predicate InShard(int64_t shard) {
  v1::Predicate predicate;
  v1::Comparison& comparison = *predicate.mutable_comparison();
  comparison.set_column("shard");
  comparison.set_op(v1::Comparison::OPERATOR_EQ);
  comparison.add_values()->set_long_value(shard);
  return predicate;
}

}  // namespace firn::cli::bench
