#include "server/catalog/turns.h"

#include "absl/cleanup/cleanup.h"

namespace firn::catalog {
namespace {

// The longest that file commits wait for a holder that has died.
constexpr absl::Duration kLease = absl::Seconds(5);
// Expiry, and a release on another replica, raise no signal.
constexpr absl::Duration kLeasePoll = absl::Milliseconds(20);
// With this much to publish, a first try without the lease would only let more pile up.
constexpr int64_t kBusyBacklog = 1000;
// Only a warehouse so slow that the lease keeps running out takes more than three.
constexpr int kMaxTries = 8;

}  // namespace

absl::Status Turns::WithCurrentMetadata(const std::string& uuid,
                                        absl::FunctionRef<absl::Status(const TableView&)> attempt) {
  const KeyedLock lock = HoldPointerCommits(uuid);
  bool leased = false;
  const absl::Cleanup release = [&] {
    if (leased) SetLease(uuid, absl::UnixEpoch()).IgnoreError();  // It expires anyway.
  };
  for (int tries = 0; tries < kMaxTries; ++tries) {
    ASSIGN_OR_RETURN(const TableView found, TableView::Open(context_.store, uuid));
    leased = tries > 0 || found.head().backlog() >= kBusyBacklog;
    if (leased) RETURN_IF_ERROR(SetLease(uuid, context_.clock.Now() + kLease));
    ASSIGN_OR_RETURN(const TableView table, publisher_.PublishNewest(uuid));
    if (table.head().published_version() < table.version()) continue;
    if (absl::Status status = attempt(table); !IsStale(status)) return status;
  }
  return absl::UnavailableError("the table's file commits keep outrunning its publisher");
}

bool Turns::IsLeased(const records::Head& head) const {
  const absl::Duration left =
      absl::FromUnixMicros(head.lease_expiry_micros()) - context_.clock.Now();
  // Far more than a lease means that the clock has stepped back.
  return left > absl::ZeroDuration() && left < 2 * kLease;
}

bool Turns::AwaitLease(const std::string& uuid) {
  const std::shared_ptr<Signal> changes = context_.changes.Hold(uuid);
  const uint64_t seen = changes->count();
  const absl::StatusOr<TableView> table = TableView::Open(context_.store, uuid);
  if (!table.ok() || !IsLeased(table->head())) return false;
  changes->Await(seen, kLeasePoll);
  return true;
}

absl::Status Turns::SetLease(const std::string& uuid, absl::Time expiry) {
  absl::Status status = context_.Edit(uuid, [&](TableEdit& table) {
    table.mutable_head().set_lease_expiry_micros(absl::ToUnixMicros(expiry));
    return absl::OkStatus();
  });
  context_.Announce(uuid);
  return status;
}

}  // namespace firn::catalog
