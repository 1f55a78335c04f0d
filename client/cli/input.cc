#include "client/cli/input.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "util/status.h"
#include "util/text.h"

namespace firn::cli {

absl::StatusOr<std::string> TextOrFile(const std::string& argument) {
  std::error_code error;
  const auto status = std::filesystem::status(argument, error);
  const bool is_file = argument == "-" || absl::EndsWithIgnoreCase(argument, ".json") ||
                       (exists(status) && !is_directory(status));
  if (is_file) return ReadText(argument);
  return argument;
}

bool LooksLikeJson(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::StartsWith(text, "{") || absl::StartsWith(text, "[") || absl::StartsWith(text, "//");
}

absl::Status ParsePairs(const std::vector<std::string>& pairs,
                        google::protobuf::Map<std::string, std::string>& map) {
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) return Invalid(Quoted(pair), " is not KEY=VALUE");
    map[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return absl::OkStatus();
}

}  // namespace firn::cli
