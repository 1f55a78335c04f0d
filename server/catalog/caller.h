#pragma once

#include <string>

#include "server/catalog/sight.h"

namespace firn::catalog {

// What a door knows of a request besides its body.
struct Caller {
  // For history.
  std::string writer;
  // If set, the request's outcome is stored under it, in the same write as its effect.
  std::string idempotency_key;
  // Tells a resend from another request with the same key.
  std::string digest;
  // Null: everything.
  const Sight* sight = nullptr;
};

}  // namespace firn::catalog
