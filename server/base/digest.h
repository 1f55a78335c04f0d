#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace firn {

// Sixteen bytes that differ whenever `bytes` do. Stores keep these.
std::string Digest(absl::string_view bytes);

}  // namespace firn
