#pragma once

#include <future>

#include "server/catalog/catalog.h"

namespace firn {

// Sends the request down the path that the gRPC port tries first. Nothing if that leaves it to
// Commit.
inline catalog::FileCommitRpcs::QuickAnswer TryQuickCommit(catalog::Catalog& catalog,
                                                           const v1::CommitRequest& request) {
  const auto promise = std::make_shared<std::promise<catalog::FileCommitRpcs::QuickAnswer>>();
  auto answer = promise->get_future();
  const catalog::Caller caller;
  catalog.file_commits().TryQuickCommit(
      request, caller, [promise](auto given) { promise->set_value(std::move(given)); });
  return answer.get();
}

}  // namespace firn
