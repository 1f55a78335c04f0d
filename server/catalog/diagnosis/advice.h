// Turns a refusal into advice for a person. Pure functions.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/state/records.pb.h"

namespace firn::catalog {

struct RetryAdvice {
  bool is_safe = false;
  std::string reason;
};

// Whether the loser was refused only because it counted as having read the whole table, so that the
// two commits may have no row in common.
bool IsOverlapPresumed(const records::Refusal& refusal);

// Whether the loser may commit the same files again.
RetryAdvice AdviseOnRetry(const records::Refusal& refusal);

// What to change so that the refusal does not recur, best first. Never empty.
std::vector<std::string> Remedies(const records::Refusal& refusal);

}  // namespace firn::catalog
