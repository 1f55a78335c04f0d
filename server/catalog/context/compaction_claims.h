// Which compaction worker has a partition, and how long the partition is left alone after its
// compactions have failed or been undone. These only save work: the conflict rules keep rows right.
#pragma once

#include <string>

#include "server/catalog/state/table_state.h"

namespace firn::catalog {

// A worker that has died holds its partition no longer than this.
inline constexpr absl::Duration kClaimTime = absl::Seconds(30);

// Empty if the partition has no row. A claim that has run out has become a setback, since the
// partition may be what killed its worker.
absl::StatusOr<records::CompactionClaim> ReadClaim(const TableState& table,
                                                   const std::string& partition, absl::Time now);
// Deletes the row if it no longer says anything.
void WriteClaim(TableEdit& table, const std::string& partition,
                const records::CompactionClaim& claim, absl::Time now);

bool IsHeldByAnother(const records::CompactionClaim& claim, const std::string& worker,
                     absl::Time now);
int RecentSetbacks(const records::CompactionClaim& claim, absl::Time now);
bool IsBackingOff(const records::CompactionClaim& claim, absl::Time now);

// Call when a compaction of the partition has failed or been undone.
absl::Status NoteSetback(TableEdit& table, const std::string& partition, absl::Time now);

// The partitions whose rows no longer say anything; at most a thousand.
absl::StatusOr<std::vector<std::string>> FindSpentClaims(const TableState& table, absl::Time now);

}  // namespace firn::catalog
