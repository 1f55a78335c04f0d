// From the answers to a commit to its outcome.
#pragma once

#include "absl/functional/function_ref.h"
#include "firn/client.h"

namespace firn {

// Calls `send`, which sends the same request each time, until the outcome is certain or the
// attempts run out. Leaves the fields of a committed outcome to the caller.
Outcome SendUntilCertain(const ClientOptions& options, const std::string& commit_id,
                         absl::FunctionRef<absl::Status()> send);

}  // namespace firn
