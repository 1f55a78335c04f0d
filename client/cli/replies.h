// What the commands share in calling the server and showing its answer.
#pragma once

#include <map>
#include <string>

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "util/status.h"

namespace firn::cli {

// Prints `response` for a script, or `line` for a person.
inline absl::Status Report(const Session& session, const google::protobuf::Message& response,
                           absl::string_view line) {
  session.json ? PrintJson(ToJson(response)) : PrintLine(line);
  return absl::OkStatus();
}

// Every page of a listing in one response, or as many as it takes to have `enough`.
template <typename Request, typename Response>
absl::StatusOr<Response> AllPages(
    const Client& client, absl::StatusOr<Response> (Client::*list)(const Request&) const,
    Request request,
    const std::function<bool(const std::type_identity_t<Response>&)>& enough = {}) {
  Response all;
  do {
    ASSIGN_OR_RETURN(const Response page, (client.*list)(request));
    request.set_page_token(page.next_page_token());
    all.MergeFrom(page);
  } while (!request.page_token().empty() && !(enough && enough(all)));
  all.clear_next_page_token();
  return all;
}

inline void PrintProperties(const google::protobuf::Map<std::string, std::string>& properties) {
  TextTable table({"PROPERTY", "VALUE"});
  for (const auto& [key, value] :
       std::map<std::string, std::string>(properties.begin(), properties.end())) {
    table.AddRow({key, value});
  }
  table.Print();
}

}  // namespace firn::cli
