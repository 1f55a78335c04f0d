#include "client/cli/print/format.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/util/units.h"
#include "common/wire/names.h"
#include "common/wire/time.h"

namespace firn::cli {

std::string FormatTime(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", wire::FromProto(time), absl::UTCTimeZone());
}

std::string FormatOperation(const v1::CommitInfo& commit) {
  if (commit.operation() == v1::OPERATION_UNSPECIFIED) return "swap";
  if (commit.operation() == v1::OPERATION_ROLLBACK && commit.source_version() != 0) {
    return absl::StrCat("restore of ", commit.source_version());
  }
  return wire::ToString(commit.operation()) + (commit.rebased() ? " (rebased)" : "");
}

std::string FormatFileCounts(const v1::CommitInfo& commit) {
  std::vector<std::string> counts;
  if (commit.added_files() > 0) counts.push_back(absl::StrCat("+", commit.added_files()));
  if (commit.removed_files() > 0) counts.push_back(absl::StrCat("-", commit.removed_files()));
  return absl::StrJoin(counts, " ");
}

std::string FormatWriter(const std::string& writer) {
  return writer.empty() ? "(unnamed)" : writer;
}

std::string FormatAuthor(const v1::CommitInfo& commit) {
  if (commit.principal().empty() || commit.principal() == commit.writer()) return commit.writer();
  return absl::StrCat(FormatWriter(commit.writer()), " (as ", commit.principal(), ")");
}

std::string FormatChange(const v1::DefinitionChange& change) {
  return absl::StrCat("version ", change.version(), ": ", FormatWriter(change.writer()), " ",
                      change.description());
}

std::string FormatTotals(const v1::FileTotals& totals) {
  const int64_t deletes = totals.delete_files();
  return absl::StrCat(Count(totals.data_files(), "data file"), ", ",
                      deletes > 0 ? Count(deletes, "delete file") + ", " : "",
                      Count(totals.rows(), "row"), ", ", FormatBytes(totals.bytes()));
}

std::string FormatKind(const std::string& name) {
  return absl::AsciiStrToLower(absl::StrReplaceAll(name, {{"KIND_", ""}, {"_", " "}}));
}

}  // namespace firn::cli
