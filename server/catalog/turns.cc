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
  return WithCurrentMetadata(std::set{uuid},
                             [&](const Views& views) { return attempt(views.at(uuid)); });
}

absl::Status Turns::WithCurrentMetadata(const std::set<std::string>& uuids,
                                        absl::FunctionRef<absl::Status(const Views&)> attempt) {
  const std::vector<KeyedLock> locks = HoldPointerCommits(uuids);
  bool leased = false;
  const absl::Cleanup release = [&] {
    if (leased) SetLeases(uuids, absl::UnixEpoch()).IgnoreError();  // They expire anyway.
  };
  for (int tries = 0; tries < kMaxTries; ++tries) {
    leased = tries > 0;
    for (const std::string& uuid : uuids) {
      ASSIGN_OR_RETURN(const TableView found, TableView::Open(context_.store, uuid));
      leased |= found.head().backlog() >= kBusyBacklog;
    }
    if (leased) RETURN_IF_ERROR(SetLeases(uuids, context_.clock.Now() + kLease));
    Views views;
    for (const std::string& uuid : uuids) {
      ASSIGN_OR_RETURN(TableView table, publisher_.PublishNewest(uuid));
      if (table.head().published_version() == table.version()) {
        views.emplace(uuid, std::move(table));
      }
    }
    if (views.size() < uuids.size()) continue;
    if (absl::Status status = attempt(views); !IsStale(status)) return status;
  }
  return absl::UnavailableError("the table's file commits keep outrunning its publisher");
}

std::vector<KeyedLock> Turns::HoldPointerCommits(const std::set<std::string>& uuids) {
  std::vector<KeyedLock> locks;
  locks.reserve(uuids.size());
  for (const std::string& uuid : uuids) locks.push_back(HoldPointerCommits(uuid));
  return locks;
}

bool Turns::HasTurn(const records::Head& head) const {
  const int64_t now = absl::ToUnixMicros(context_.clock.Now());
  return head.turn().start_micros() <= now && now < head.turn().end_micros();
}

bool Turns::IsLeased(const records::Head& head) const {
  const absl::Duration left =
      absl::FromUnixMicros(head.lease_expiry_micros()) - context_.clock.Now();
  // Far more than a lease means that the clock has stepped back.
  return (left > absl::ZeroDuration() && left < 2 * kLease) || HasTurn(head);
}

bool Turns::AwaitWhile(const std::string& uuid,
                       absl::FunctionRef<bool(const records::Head&)> held) {
  const std::shared_ptr<Signal> changes = context_.changes.Hold(uuid);
  const uint64_t seen = changes->count();
  const absl::StatusOr<TableView> table = TableView::Open(context_.store, uuid);
  if (!table.ok() || !held(table->head())) return false;
  changes->Await(seen, kLeasePoll);
  return true;
}

absl::Status Turns::SetLeases(const std::set<std::string>& uuids, absl::Time expiry) {
  absl::Status status = context_.pipeline.Run([&](Transaction& transaction) -> absl::Status {
    for (const std::string& uuid : uuids) {
      absl::StatusOr<TableEdit> table = TableEdit::Open(transaction, uuid);
      if (absl::IsNotFound(table.status())) continue;  // The holder may have dropped it.
      RETURN_IF_ERROR(table.status());
      table->mutable_head().set_lease_expiry_micros(absl::ToUnixMicros(expiry));
      table->Save();
    }
    return absl::OkStatus();
  });
  for (const std::string& uuid : uuids) context_.Announce(uuid);
  return status;
}

}  // namespace firn::catalog
