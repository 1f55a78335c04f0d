// Reading what people type and save.
#pragma once

#include <string>
#include <vector>

#include <google/protobuf/map.h>

#include "absl/status/statusor.h"
#include "util/text_file.h"

namespace firn::cli {

// What a flag such as --schema stands for: the contents of the file that it names, else itself.
absl::StatusOr<std::string> TextOrFile(const std::string& argument);

bool LooksLikeJson(absl::string_view text);

// Reads KEY=VALUE arguments.
absl::Status ParsePairs(const std::vector<std::string>& pairs,
                        google::protobuf::Map<std::string, std::string>& map);

}  // namespace firn::cli
