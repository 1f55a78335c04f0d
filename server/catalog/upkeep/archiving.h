#pragma once

#include <functional>
#include <string>

#include "server/catalog/context/store_context.h"

namespace firn::catalog {

// Moves the index rows of the files that the table lost over a minute ago to the archive, while
// `is_wanted`. A row that a crash leaves behind only slows scans, until it leaves history.
absl::Status ArchiveRemovedFiles(StoreContext& context, const std::string& uuid,
                                 const std::function<bool()>& is_wanted);

}  // namespace firn::catalog
