// The bodies of REST commits. Decoding throws Malformed, also on an unknown action or type.
#pragma once

#include "iceberg/json.h"
#include "iceberg/updates.h"
#include "iceberg/view_updates.h"

namespace firn::iceberg {

TableCommit DecodeTableCommit(const Json& json);
ViewCommit DecodeViewCommit(const Json& json);

}  // namespace firn::iceberg
