#include "client/cpp/channel.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace firn {

std::shared_ptr<grpc::Channel> Connect(const ClientOptions& options,
                                       grpc::ChannelArguments arguments) {
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const std::optional<ClientTls>& tls = options.tls;
  const auto credentials = tls ? grpc::SslCredentials({tls->roots, tls->key, tls->certificate})
                               : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(options.address, credentials, arguments);
}

void AddToken(const ClientOptions& options, grpc::ClientContext& call) {
  if (!options.token) return;
  // gRPC aborts on a character that no token has.
  call.AddMetadata("authorization",
                   "Bearer " + absl::CEscape(absl::StripAsciiWhitespace(options.token())));
}

}  // namespace firn
