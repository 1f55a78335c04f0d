#pragma once

#include <memory>
#include <string>

#include "server/catalog/catalog.h"
#include "tests/sim/rows/history.h"
#include "tests/sim/rows/lake.h"
#include "tests/sim/rows/sending.h"
#include "tests/support/set_clock.h"
#include "tests/support/testing.h"

namespace firn::model {

// A catalog on a real store and warehouse, and the calls that a history makes about its one table.
// Those that return no status throw if they fail.
struct Server {
  explicit Server(const Setting& setting);

  catalog::MetadataFile Load() const;
  v1::PlanScanResponse Scan(const v1::PlanScanRequest& request) const;

  void Update(const v1::TableUpdate& update) const;
  void SetSpec(Spec spec) const;
  absl::Status Restore(const v1::PastVersion& past) const;
  absl::Status Tag(const std::string& name, const v1::PastVersion& past) const;
  // Expires all snapshots that no ref names, over REST.
  void ExpireUnnamedSnapshots() const;
  // Unregisters the table, and registers it again.
  void MoveOutAndIn() const;
  void Purge() const;

  // Writes the change's manifests as an engine does, and returns the commit that it would send. The
  // snapshot's id becomes the commit id.
  iceberg::TableCommit WriteAsEngine(int snapshot_id, const v1::Change& change,
                                     bool keeps_sequence_number) const;

  TempFolder folder;
  SetClock clock;
  std::unique_ptr<store::Store> store;
  std::unique_ptr<warehouse::Warehouse> warehouse;
  HookedWarehouse hooked{*warehouse};
  std::unique_ptr<catalog::Catalog> catalog;
};

}  // namespace firn::model
