#pragma once

#include <string>
#include <vector>

#include "server/catalog/engine_commits.h"
#include "server/http/message.h"

namespace firn::http::rest {

// Who history says made the request: the X-Firn-Writer header, else the job that a new snapshot's
// summary names, else the user agent.
std::string WriterOf(const Request& request, const std::vector<catalog::TableChange>& changes = {});

}  // namespace firn::http::rest
