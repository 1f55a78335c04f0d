#include "server/catalog/catalog.h"

#include "absl/memory/memory.h"
#include "server/base/log.h"

namespace firn::catalog {
namespace {

// Stamps a new store with our format.
absl::Status CheckFormat(store::Store& store) {
  return Pipeline(store).Run([](Transaction& transaction) -> absl::Status {
    RETURN_IF_ERROR(transaction.Guard(keys::Format()));
    ASSIGN_OR_RETURN(const auto format, FindRow<records::Number>(transaction, keys::Format()));
    if (format && format->value() > kStoreFormat) {
      return absl::FailedPreconditionError(absl::StrCat(
          "it has format ", format->value(),
          ", which takes a newer firn-server; this one reads up to format ", kStoreFormat));
    }
    records::Number ours;
    ours.set_value(kStoreFormat);
    if (!format) transaction.Put(keys::Format(), ours);
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(const Options& options, store::Store& store,
                                                       warehouse::Warehouse& warehouse,
                                                       const Clock& clock) {
  RETURN_IF_ERROR(CheckFormat(store));
  auto catalog = absl::WrapUnique(new Catalog(options, store, warehouse, clock));
  RETURN_IF_ERROR(catalog->ResumeBackgroundWork());
  return catalog;
}

absl::Status Catalog::FullHealth() const {
  RETURN_IF_ERROR(Health());
  return context_.warehouse.Health();
}

absl::Status Catalog::Recover() {
  if (Health().ok()) return absl::OkStatus();
  RETURN_IF_ERROR(context_.store.Recover());
  return ResumeBackgroundWork();  // The write that failed may have landed.
}

absl::Status Catalog::Close() {
  StopBackgroundWork();
  int failures = 0;
  RETURN_IF_ERROR(ForEachPending([&](const std::string& uuid) {
    const absl::Status status = publisher_.PublishNewest(uuid).status();
    if (status.ok() || absl::IsNotFound(status)) return;
    log::Error(status.message());
    ++failures;
  }));
  if (failures == 0) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("could not publish ", failures,
                                             " table(s); their commits are safe in the store"));
}

absl::Status Catalog::ForEachPending(absl::FunctionRef<void(const std::string&)> visit) const {
  return ScanRows<records::Owner>(context_.store, store::Range::Prefix(keys::AllPending()),
                                  [&](absl::string_view, const records::Owner& owner) {
                                    visit(owner.table_uuid());
                                    return true;
                                  });
}

absl::Status Catalog::ResumeBackgroundWork() {
  // Each of the three passes over a table that has no work for it.
  return ForEachPending([&](const std::string& uuid) {
    publisher_.Schedule(uuid, absl::ZeroDuration());
    indexer_.Schedule(uuid);
    upkeep_.SchedulePurge(uuid);
  });
}

void Catalog::StopBackgroundWork() {
  upkeep_.Stop();
  indexer_.Stop();
  publisher_.Stop();
}

}  // namespace firn::catalog
