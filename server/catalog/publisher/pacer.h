#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "server/base/threads/keyed.h"
#include "server/base/threads/signal.h"
#include "server/catalog/context/store_context.h"
#include "server/catalog/publisher/manifest_layout.h"
#include "server/catalog/publisher/windows.h"
#include "server/conflict/change.h"

namespace firn::catalog {

// What publishing one file commit is expected to take.
struct PublishCost {
  // The work that the commit causes whatever other commits do; see manifest_layout.h.
  int64_t work = 0;
  // The manifests of `layout` that the commit removes files from. Only the first commit to touch a
  // manifest pays for rewriting it.
  std::shared_ptr<const ManifestLayout> layout;
  std::vector<size_t> manifests;
  int64_t work_per_entry = 0;
  // Whether many commits like this one would take much longer to publish than one: it needs a
  // snapshot of its own, or removes a file from a large manifest.
  bool is_costly = false;
};

// Keeps the time that a table's backlog takes to publish short, so that no load waits long. Each
// commit adds its estimated work to the head, and the publisher measures how fast work is done.
// While that makes too long a time, new commits wait, the costly ones first. If the publisher
// hangs, only costly ones wait. Once it has failed, none does, and only --max-backlog holds.
// Thread-safe.
class Pacer {
 public:
  explicit Pacer(StoreContext& context) : context_(context) {}

  // For writers.

  PublishCost Estimate(const records::Head& head, const iceberg::TableDefinition& table,
                       const records::LogEntry& commit, const conflict::Change& change);
  // Whether a commit that has waited for `waited` must wait on. Quick enough for a step.
  bool MustWait(const records::Head& head, const PublishCost& cost, absl::Duration waited);
  // A commit has one from its first wait until it ends.
  struct Wait {
    Stopwatch since;
    std::shared_ptr<const void> of_cheap_commit;  // What LetHeldWritersPass waits for.
  };
  // Returns once the commit need not wait. RESOURCE_EXHAUSTED if it has waited for too long.
  absl::Status Await(const std::string& uuid, const PublishCost& cost, std::optional<Wait>& wait);
  // Returns once the cheap commits that this process holds up have landed, or have had the time to.
  // Call it before holding up the table's writers for another reason, so that the waits do not add
  // up.
  void LetHeldWritersPass(const std::string& uuid);
  // Call in the commit's step. Adds its cost to the backlog in `head`, and notes it in `commit`.
  void Charge(const PublishCost& cost, records::LogEntry& commit, records::Head& head) const;

  // How soon the table must be published, so that writers need not wait.
  absl::Duration PublishDelay(const records::Head& head,
                              const iceberg::TableDefinition& table) const;
  // Whether so much is waiting that the table is published each window, or sooner.
  bool IsBusy(const records::Head& head) const;
  // Whether the backlog is holding up some writers.
  static bool IsHoldingWriters(const records::Head& head);
  // How long `work` takes for the table, at the measured speed.
  static absl::Duration TimeFor(const records::Head& head, int64_t work);

  // For the publisher.

  // Call in the step that moves the pointer, once `head` has its new published version. Takes the
  // `published` commits off the backlog, and learns from the `work` that they really took in
  // `time`.
  void Discharge(Window published, int64_t work, absl::Duration time, records::Head& head) const;
  // Call once that step has landed. `layout` is that of the new snapshot.
  void NotePublished(const std::string& uuid, ManifestLayout layout);
  // Raised whenever this process has published the table, or has failed to.
  std::shared_ptr<Signal> Progress(const std::string& uuid) { return progress_.Hold(uuid); }

  struct Failure {
    absl::Status status;
    Stopwatch since_start;
    Stopwatch since_end;
  };
  // The failure of the table's last publish in this process; nothing if that succeeded.
  std::optional<Failure> LastFailure(const std::string& uuid);
  void SetLastFailure(const std::string& uuid, std::optional<Failure> failure);

 private:
  bool IsNearMaxBacklog(const records::Head& head) const;

  StoreContext& context_;
  LruCache<ManifestLayout> layouts_{size_t{32} << 20};  // By table UUID.
  Keyed<Signal> progress_;
  Keyed<std::monostate> held_writers_;
  Mutex failures_mutex_;
  absl::flat_hash_map<std::string, Failure> failures_ ABSL_GUARDED_BY(failures_mutex_);
};

}  // namespace firn::catalog
