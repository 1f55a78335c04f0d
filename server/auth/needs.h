// The grants that each request of the gRPC contract needs, whichever port it arrives on.
#pragma once

#include "common/util/status.h"
#include "server/auth/gate.h"

namespace firn::auth {

// Requires `level` on every table or namespace that the request names.
template <typename Request>
absl::Status Authorize(RequestContext& visit, Level level, const Request& request) {
  if constexpr (requires { request.new_name(); }) {
    RETURN_IF_ERROR(visit.Require(level, request.table()));
    return visit.Require(level, request.has_new_name() ? request.new_name() : request.table());
  } else if constexpr (requires { request.table(); }) {
    return visit.Require(level, request.table());
  } else if constexpr (requires { request.parent(); }) {
    return visit.Require(level, request.parent());
  } else if constexpr (requires { request.id(); }) {
    // The request names a conflict by id. The catalog checks access to that conflict's table.
    return absl::OkStatus();
  } else {
    return visit.Require(level, request.namespace_());
  }
}

inline absl::Status Authorize(RequestContext& visit, Level level,
                              const v1::CommitTablesRequest& request) {
  for (const v1::CommitRequest& commit : request.commits()) {
    RETURN_IF_ERROR(Authorize(visit, level, commit));
  }
  return absl::OkStatus();
}

inline absl::Status Authorize(RequestContext& visit, Level level,
                              const v1::ListConflictsRequest& request) {
  return request.has_table() ? visit.Require(level, request.table()) : absl::OkStatus();
}

inline absl::Status Authorize(RequestContext& visit, Level level,
                              const v1::CheckTableRequest& request) {
  const bool changes = request.republish() || request.adopt_newer() || request.discard_newer();
  return visit.Require(changes ? Level::kAdmin : level, request.table());
}

inline absl::Status Authorize(RequestContext& visit, Level level,
                              const v1::FindOrphansRequest& request) {
  return visit.Require(request.remove() ? Level::kAdmin : level, request.table());
}

// The catalog lists only the tables that the caller may write.
inline absl::Status Authorize(RequestContext&, Level, const v1::ListTablesToCompactRequest&) {
  return absl::OkStatus();
}

inline absl::Status Authorize(RequestContext& visit, Level level, const v1::BackupRequest&) {
  return visit.Require(level, wire::Namespace());
}

inline absl::Status Authorize(RequestContext& visit, Level level,
                              const v1::ConfirmRestoreRequest&) {
  return visit.Require(level, wire::Namespace());
}

}  // namespace firn::auth
