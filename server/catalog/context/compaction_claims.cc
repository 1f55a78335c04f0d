#include "server/catalog/context/compaction_claims.h"

#include <algorithm>

namespace firn::catalog {
namespace {

// The pause after a setback doubles with each that follows within kMemory of the one before.
constexpr absl::Duration kFirstPause = absl::Seconds(5);
constexpr absl::Duration kLongestPause = absl::Minutes(10);
constexpr absl::Duration kMemory = absl::Minutes(20);

// False for a time that a wrong clock has put far ahead.
bool IsWithin(absl::Duration length, absl::Time end, absl::Time now) {
  return now < end && end - now <= 2 * length;
}

bool IsHeld(const records::CompactionClaim& claim, absl::Time now) {
  return !claim.worker().empty() &&
         IsWithin(kClaimTime, absl::FromUnixMicros(claim.expiry_micros()), now);
}

void AddSetback(records::CompactionClaim& claim, absl::Time time) {
  claim.set_setbacks(RecentSetbacks(claim, time) + 1);
  claim.set_last_setback_micros(absl::ToUnixMicros(time));
}

bool IsSpent(const records::CompactionClaim& claim, absl::Time now) {
  return !IsHeld(claim, now) && RecentSetbacks(claim, now) == 0;
}

}  // namespace

absl::StatusOr<records::CompactionClaim> ReadClaim(const TableState& table,
                                                   const std::string& partition, absl::Time now) {
  ASSIGN_OR_RETURN(auto row, FindRow<records::CompactionClaim>(
                                 table.reader(), table.keys().CompactionClaims() + partition));
  records::CompactionClaim claim = std::move(row).value_or(records::CompactionClaim());
  if (const absl::Time end = absl::FromUnixMicros(claim.expiry_micros());
      !claim.worker().empty() && end <= now) {
    claim.clear_worker();
    AddSetback(claim, end);
  }
  return claim;
}

void WriteClaim(TableEdit& table, const std::string& partition,
                const records::CompactionClaim& claim, absl::Time now) {
  std::string key = table.keys().CompactionClaims() + partition;
  IsSpent(claim, now) ? table.transaction().Delete(std::move(key))
                      : table.transaction().Put(std::move(key), claim);
}

bool IsHeldByAnother(const records::CompactionClaim& claim, const std::string& worker,
                     absl::Time now) {
  return claim.worker() != worker && IsHeld(claim, now);
}

int RecentSetbacks(const records::CompactionClaim& claim, absl::Time now) {
  const absl::Time last = absl::FromUnixMicros(claim.last_setback_micros());
  return IsWithin(kMemory, last + kMemory, now) ? claim.setbacks() : 0;
}

bool IsBackingOff(const records::CompactionClaim& claim, absl::Time now) {
  const int setbacks = RecentSetbacks(claim, now);
  if (setbacks == 0) return false;
  constexpr int kMaxDoublings = 10;
  const absl::Duration pause = kFirstPause * (1 << std::min(setbacks - 1, kMaxDoublings));
  return now < absl::FromUnixMicros(claim.last_setback_micros()) + std::min(pause, kLongestPause);
}

absl::Status NoteSetback(TableEdit& table, const std::string& partition, absl::Time now) {
  ASSIGN_OR_RETURN(records::CompactionClaim claim, ReadClaim(table, partition, now));
  AddSetback(claim, now);
  WriteClaim(table, partition, claim, now);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> FindSpentClaims(const TableState& table, absl::Time now) {
  constexpr size_t kMaxFound = 1000;
  const std::string prefix = table.keys().CompactionClaims();
  std::vector<std::string> partitions;
  RETURN_IF_ERROR(ScanRows<records::CompactionClaim>(
      table.reader(), store::Range::Prefix(prefix),
      [&](absl::string_view key, const records::CompactionClaim& claim) {
        if (IsSpent(claim, now)) partitions.emplace_back(key.substr(prefix.size()));
        return partitions.size() < kMaxFound;
      }));
  return partitions;
}

}  // namespace firn::catalog
