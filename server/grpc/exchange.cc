#include "server/grpc/exchange.h"

#include "server/grpc/footprint.h"
#include "server/grpc/strict.h"
#include "wire/details.h"

namespace firn::grpc_door {
namespace {

// A smaller request cannot take enough memory to be worth measuring.
constexpr size_t kMeasuredBytes = 2 << 10;

}  // namespace

absl::string_view AuthorizationOf(const grpc::ServerContextBase& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

absl::Status Exchange::Parse(grpc::ByteBuffer& bytes, auth::Level level,
                             google::protobuf::Message& request) {
  RETURN_IF_ERROR(visit_.TakeMemory(bytes.Length()));
  grpc::Slice slice;
  if (!bytes.TrySingleSlice(&slice).ok() && !bytes.DumpToSingleSlice(&slice).ok()) {
    return Invalid("the call has no request");
  }
  bytes.Clear();
  const absl::string_view text(reinterpret_cast<const char*>(slice.begin()), slice.size());
  if (text.size() >= kMeasuredBytes) {
    RETURN_IF_ERROR(visit_.TakeMemory(Footprint(text, *request.GetDescriptor())));
  }
  if (!request.ParseFromArray(text.data(), static_cast<int>(text.size()))) {
    return Invalid(
        "the request cannot be parsed: a string may not be UTF-8, or a predicate may be nested "
        "more than 45 deep");
  }
  return level >= auth::Level::kWrite ? CheckAllKnown(request) : absl::OkStatus();
}

grpc::Status Exchange::Conclude(absl::string_view rpc, const absl::Status& status) {
  if (gate_.is_audited()) {
    visit_.Conclude(std::string(rpc), context_.peer(), absl::StatusCodeToString(status.code()));
  }
  if (status.ok()) return grpc::Status::OK;
  const wire::Trailers trailers = wire::ToTrailers(status);
  return {static_cast<grpc::StatusCode>(trailers.code), trailers.message, trailers.details};
}

absl::Status Exchange::Authorize(auth::Level level, v1::CommitTablesRequest& request) {
  for (v1::CommitRequest& commit : *request.mutable_commits()) {
    RETURN_IF_ERROR(Authorize(level, commit));
  }
  return absl::OkStatus();
}

absl::Status Exchange::Authorize(auth::Level level, v1::CheckTableRequest& request) {
  return visit_.Require(request.republish() ? auth::Level::kAdmin : level, request.table());
}

}  // namespace firn::grpc_door
