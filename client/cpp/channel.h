#pragma once

#include <memory>

#include <grpcpp/grpcpp.h>

#include "firn/client.h"

namespace firn {

// A connection of its own.
std::shared_ptr<grpc::Channel> Connect(const ClientOptions& options,
                                       grpc::ChannelArguments arguments);

void AddToken(const ClientOptions& options, grpc::ClientContext& call);

}  // namespace firn
