#include <array>

#include <openssl/rand.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "client/cli/replies.h"
#include "util/sha256.h"
#include "wire/names.h"

namespace firn::cli {
namespace {

using Problem = v1::CheckTableResponse::Problem;

constexpr size_t kTokenBytes = 32;

void PrintProblems(const v1::CheckTableResponse& report) {
  TextTable table({"PROBLEM", "DETAIL"});
  for (const Problem& problem : report.problems()) {
    const std::string kind =
        absl::StrReplaceAll(Problem::Kind_Name(problem.kind()), {{"KIND_", ""}, {"_", " "}});
    table.AddRow({absl::AsciiStrToLower(kind), problem.description()});
  }
  table.Print();
}

}  // namespace

absl::StatusOr<Verdict> CheckTable(const Session& session, const Arguments& arguments) {
  v1::CheckTableRequest request;
  ASSIGN_OR_RETURN(*request.mutable_table(), wire::ParseTableName(arguments.name));
  request.set_republish(arguments.republish);
  ClientOptions patient = session.client.options();
  patient.timeout = absl::Hours(1);
  ASSIGN_OR_RETURN(const v1::CheckTableResponse report, Client(patient).CheckTable(request));

  const bool sound = report.problem_count() == 0;
  if (!sound && !session.json) PrintProblems(report);
  std::string line =
      absl::StrCat(arguments.republish ? "Republished. " : "", "Version ",
                   report.version().version(), " has ", Count(report.files(), "file"), " and ",
                   sound ? "no problem" : Count(report.problem_count(), "problem"));
  if (report.files_not_looked_for() > 0) {
    absl::StrAppend(&line, "; the server may not look for ", report.files_not_looked_for(),
                    " of the files");
  }
  RETURN_IF_ERROR(Report(session, report, line));
  return sound ? Verdict::kSound : Verdict::kUnsound;
}

absl::Status MakeToken(const Session& session, const Arguments&) {
  std::array<unsigned char, kTokenBytes> secret{};
  if (RAND_bytes(secret.data(), secret.size()) != 1) {
    return absl::InternalError("there is no randomness");
  }
  const std::string token =
      "firn_" + absl::WebSafeBase64Escape(std::string(secret.begin(), secret.end()));
  const std::string hash = "sha256:" + absl::BytesToHexString(Sha256(token));
  if (session.json) {
    PrintJson(absl::StrCat(R"({"token":")", token, R"(","hash":")", hash, R"("})"));
    return absl::OkStatus();
  }
  PrintLine("For the caller, to keep secret:  " + token);
  PrintLine("For the server's access file:    token = " + hash);
  return absl::OkStatus();
}

}  // namespace firn::cli
