// A warehouse on the local file system.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/warehouse/warehouse.h"

namespace firn::warehouse {

// Each is a folder or a `file:` URI.
struct LocalOptions {
  std::string root;  // Created if it is missing.
  std::vector<std::string> other_roots;
  std::string off_limits;  // No location may hold this or lie in it, even below a root.
};

absl::StatusOr<std::unique_ptr<Warehouse>> OpenLocal(const LocalOptions& options);

}  // namespace firn::warehouse
