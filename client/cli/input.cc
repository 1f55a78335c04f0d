#include "client/cli/input.h"

#include <iconv.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "util/status.h"
#include "util/text.h"

namespace firn::cli {
namespace {

absl::StatusOr<std::string> FromUtf16(std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return Invalid("it is not valid UTF-16");
  text.resize(text.size() - out_left);
  return text;
}

absl::StatusOr<std::string> Decode(const std::string& bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return FromUtf16(bytes);
  if (!IsUtf8(bytes) || absl::StrContains(bytes, '\0')) {
    return Invalid("it is not UTF-8; save it as that");
  }
  return std::string(absl::StripPrefix(bytes, "\xef\xbb\xbf"));
}

}  // namespace

absl::StatusOr<std::string> ReadText(const std::string& path) {
  std::ifstream file;
  if (path != "-") {
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) return Invalid(Quoted(path), " is a folder");
    file.open(path, std::ios::binary);
    if (!file) {
      return Invalid("cannot read ", Quoted(path), ": ", std::generic_category().message(errno));
    }
  }
  std::ostringstream bytes;
  bytes << (path == "-" ? std::cin.rdbuf() : file.rdbuf());
  return Within(Decode(bytes.str()), Quoted(path));
}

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
