#pragma once

#include <cstdint>
#include <optional>

#include "server/conflict/safeguard.h"

namespace firn::conflict {

// The rules of docs/conflicts.md, in the order in which they are tried.
enum class Rule : uint8_t {
  kTableReplaced,           // 2
  kHistoryExpired,          // 4
  kProtocolChanged,         // 6
  kSchemaIncompatible,      // 7a
  kSchemaChanged,           // 7b
  kRolledBack,              // 7c
  kStreamTaken,             // 8
  kPhantom,                 // 9
  kReadFileRemoved,         // 10a
  kReadFileDeletedFrom,     // 10b
  kRemovedTwice,            // 11a
  kRemovedFileDeletedFrom,  // 11b
  kSecondVector,            // 11c
  kReadRowsDeleted,         // 12a
  kRowsMovedAway,           // 12b
  kDuplicateFile,           // 13
  // Not a numbered rule: a pointer commit has lost a race.
  kPointerMoved,
};

// The checks that a test has switched off.
struct Waived {
  std::optional<Rule> rule;
  std::optional<Safeguard> safeguard;
};

}  // namespace firn::conflict
