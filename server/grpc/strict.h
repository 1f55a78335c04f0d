#pragma once

#include <google/protobuf/message.h>

#include "absl/status/status.h"

namespace firn::grpc_door {

inline constexpr char kUnparsable[] =
    "the request cannot be parsed: a string may not be UTF-8, or a predicate may be nested more "
    "than 45 deep";

// Fails if the message has, at any depth, a field or an enum value that this server does not know.
absl::Status CheckAllKnown(const google::protobuf::Message& message);

}  // namespace firn::grpc_door
