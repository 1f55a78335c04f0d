// Where tables' files live.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace firn::warehouse {

// Files are named by URI and never change once written. Thread-safe.
// Every call fails with INVALID_ARGUMENT for a location that is not below an allowed root, and with
// UNAVAILABLE while its root is gone: that must not pass for its files having been deleted.
class Warehouse {
 public:
  virtual ~Warehouse() = default;

  // Where new tables go, with no trailing slash.
  virtual const std::string& root() const = 0;

  // The one spelling of `location`, by which two can be compared.
  virtual absl::StatusOr<std::string> Canonical(absl::string_view location) const = 0;

  // NOT_FOUND if there is no such file, and INVALID_ARGUMENT if it is too large.
  virtual absl::StatusOr<std::string> Read(absl::string_view location, size_t max_bytes) const = 0;

  // NOT_FOUND if there is no such file.
  virtual absl::StatusOr<int64_t> Size(absl::string_view location) const = 0;

  // Creates a new file, which can be read at once but may not survive a power cut.
  virtual absl::Status Write(absl::string_view location, absl::string_view contents) = 0;

  // Makes files survive a power cut, whoever wrote them. Several cost less together than apart.
  virtual absl::Status Sync(std::span<const std::string> locations) = 0;

  // These two are OK if there is nothing to delete.
  virtual absl::Status Delete(absl::string_view location) = 0;
  virtual absl::Status DeleteAllUnder(absl::string_view location) = 0;

  // Not OK while new files cannot be written.
  virtual absl::Status Health() const = 0;
};

}  // namespace firn::warehouse
