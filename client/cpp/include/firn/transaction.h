// Read, decide, commit, and go again if another writer got in the way.
#pragma once

#include <functional>
#include <optional>

#include "firn/client.h"

namespace firn {

struct Transaction {
  v1::TableName table;
  // The rows that it reads. Unset: all of them.
  std::optional<v1::Predicate> predicate;
  Backoff attempts;
};

// Writes new files from what the scan found, and describes them in `commit`. The table, base and
// read predicate are filled in already. It is called afresh for each attempt; the files of a
// refused one are the caller's to delete.
using Plan = std::function<absl::Status(const Scan& scan, v1::CommitRequest& commit)>;

// Scans, calls `plan` and commits. After retry or replan, or a scan that found the server away, it
// backs off and starts over until the attempts run out; never after stop or unknown. Logs a line
// for each attempt. If `plan` fails, the outcome is stop. If it adds and removes nothing, nothing
// is sent, and the outcome is committed, at the version that was scanned and with no commit id.
Outcome RunTransaction(const Client& client, const Transaction& transaction, const Plan& plan);

}  // namespace firn
