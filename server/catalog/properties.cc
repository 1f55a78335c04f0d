#include "server/catalog/properties.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/base/limits.h"
#include "util/status.h"
#include "util/text.h"

namespace firn::catalog {
namespace {

constexpr char kIsolation[] = "firn.commit.isolation";
constexpr char kPublishInterval[] = "firn.publish.interval-ms";
constexpr char kRebase[] = "firn.commit.rebase";
constexpr char kBlindAppends[] = "firn.commit.blind-appends";

std::string Isolation(const iceberg::TableDefinition& table) {
  const auto found = table.properties.find(kIsolation);
  return found == table.properties.end() ? "serializable" : absl::AsciiStrToLower(found->second);
}

}  // namespace

absl::Status CheckSize(const iceberg::Properties& properties) {
  size_t bytes = 0;
  for (const auto& [key, value] : properties) bytes += key.size() + value.size();
  if (bytes <= limits::kMaxPropertyBytes) return absl::OkStatus();
  return Invalid("the properties hold more than ", limits::kMaxPropertyBytes, " bytes");
}

absl::Status CheckProperties(const iceberg::TableDefinition& table) {
  RETURN_IF_ERROR(CheckSize(table.properties));
  if (const std::string level = Isolation(table); level != "serializable" && level != "snapshot") {
    return Invalid("property ", kIsolation, " must be serializable or snapshot, not ",
                   Quoted(level));
  }
  for (const char* key : {kRebase, kBlindAppends}) {
    const auto flag = table.properties.find(key);
    if (flag == table.properties.end() || table.BoolProperty(key, false) ||
        absl::EqualsIgnoreCase(flag->second, "false")) {
      continue;
    }
    return Invalid("property ", key, " must be true or false, not ", Quoted(flag->second));
  }
  if (table.properties.contains(kPublishInterval) && table.IntProperty(kPublishInterval, -1) < 0) {
    return Invalid("property ", kPublishInterval, " must be a whole number of milliseconds");
  }
  return absl::OkStatus();
}

bool IsSerializableByDefault(const iceberg::TableDefinition& table) {
  return Isolation(table) != "snapshot";
}

absl::Duration PublishInterval(const iceberg::TableDefinition& table) {
  return absl::Milliseconds(table.IntProperty(kPublishInterval, 30'000));
}

bool HelpsStaleCommits(const iceberg::TableDefinition& table) {
  return table.BoolProperty(kRebase, true);
}

bool HasBlindAppends(const iceberg::TableDefinition& table) {
  return table.BoolProperty(kBlindAppends, false);
}

}  // namespace firn::catalog
