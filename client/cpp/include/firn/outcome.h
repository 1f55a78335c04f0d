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
    kUnknown,    // The commit may have landed. Keep its files; resend under `commit_id`.
  };

  bool committed() const { return kind == Kind::kCommitted; }

  Kind kind = Kind::kUnknown;
  std::string commit_id;

  // Set if the commit landed.
  v1::TableVersion version;
  bool replayed = false;               // An earlier send landed; nothing was written now.
  std::optional<int64_t> snapshot_id;  // Set if the request had `wait_for_publish`.
  bool snapshot_is_exact = false;      // False if that snapshot holds later commits too.
  std::string metadata_location;       // Set by all calls but Commit and CommitTables.
  // The version that RestoreTable restored, or TagVersion tagged.
  std::optional<int64_t> source_version;

  // Set if the commit was refused, or its outcome is unknown.
  absl::Status status;
  std::optional<v1::Conflict> conflict;  // Set if another writer is the cause.
};

// `committed`, `retry`, `replan`, `stop` or `unknown`.
const char* ToString(Outcome::Kind kind);

// Describes the outcome in one human-readable line.
std::string ToString(const Outcome& outcome);

}  // namespace firn
