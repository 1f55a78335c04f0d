#pragma once

#include <string>
#include <vector>

#include "server/http/rest/call.h"

namespace firn::http::rest {

// Who history says made the request: the X-Firn-Writer header, else the caller's identity, else the
// job that a new snapshot's summary names, else the user agent.
std::string WriterOf(const Call& call, const std::vector<catalog::TableChange>& changes = {});

}  // namespace firn::http::rest
