// What became of a commit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "firn/v1/commit.pb.h"

namespace firn {

struct [[nodiscard]] Outcome {
  enum class Kind : uint8_t {
    kCommitted,  // Durable.
    kRetry,      // Nothing was written. Refresh, and commit the same files again.
    kReplan,     // Nothing was written. The files are stale: read again and write new ones.
    kStop,       // Nothing was written, and running the job again will not help.
    kUnknown,    // It may have landed. Keep its files, and resend it later under `commit_id`.
  };

  bool committed() const { return kind == Kind::kCommitted; }

  Kind kind = Kind::kUnknown;
  std::string commit_id;

  // If committed.
  v1::TableVersion version;
  bool replayed = false;               // It had landed before; nothing was written now.
  std::optional<int64_t> snapshot_id;  // With `wait_for_publish`.
  std::string metadata_location;       // After a pointer commit.

  // If not.
  absl::Status status;
  std::optional<v1::Conflict> conflict;  // Set if another writer is the cause.
};

// `committed`, `retry`, `replan`, `stop` or `unknown`.
const char* ToString(Outcome::Kind kind);

// One line for a person.
std::string ToString(const Outcome& outcome);

}  // namespace firn
