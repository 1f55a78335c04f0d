#pragma once

#include <future>
#include <memory>
#include <utility>

#include "absl/status/status.h"

namespace firn {

// Calls `start` with a callback, and waits for the status that some thread passes to that.
template <typename Start>
absl::Status Await(Start start) {
  // Shared, as the callback may still be running when the wait ends.
  const auto result = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> finished = result->get_future();
  start([result](absl::Status status) { result->set_value(std::move(status)); });
  return finished.get();
}

}  // namespace firn
