#include "server/catalog/publisher/pacer.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "common/wire/details.h"
#include "common/wire/names.h"
#include "server/catalog/request/properties.h"

namespace firn::catalog {
namespace {

// A backlog that takes this long to publish is published as soon as its first window ends.
constexpr absl::Duration kBusyTime = absl::Milliseconds(150);
// From these times on, costly commits wait, and then all do. A load waits for the backlog, and for
// the commits that come while it is being published, and must end within a second.
constexpr absl::Duration kCostlyLimit = absl::Milliseconds(300);
constexpr absl::Duration kCheapLimit = absl::Milliseconds(600);
// A cheap commit waits no longer than this, and not at all once no publish has landed for this
// long.
constexpr absl::Duration kLongestCheapWait = absl::Milliseconds(600);
// A costly commit that has waited this long is refused.
constexpr absl::Duration kLongestWait = absl::Seconds(10);
constexpr absl::Duration kRetryDelay = absl::Seconds(1);
// How soon a waiter notices another replica's publish.
constexpr absl::Duration kPoll = absl::Milliseconds(50);
// Publishing starts at once at this fraction of --max-backlog, so that a busy table never reaches
// it.
constexpr int kEarlyPublishDivisor = 8;

constexpr int64_t kUsualWorkPerSecond = int64_t{64} << 20;
// Part of a publish's time does not depend on its work, so a small publish seems slow. It may only
// raise the measured speed. The speed also has a floor, so that such a time cannot stop all
// writers.
constexpr int64_t kWorkToMeasure = int64_t{1} << 20;
constexpr int64_t kLeastWorkPerSecond = int64_t{6} << 20;

// A snapshot of its own takes a manifest, a manifest list and some merging.
constexpr int64_t kOwnSnapshotWork = 3 * kWorkPerFile;
// A manifest is large if it has this many times the entries of a churn manifest.
constexpr int64_t kLargeFactor = 4;
// One commit is not thought to rewrite more manifests than this for files that could not be placed.
constexpr int64_t kMaxUnplaced = 16;

int64_t RewriteWork(int64_t entries, int64_t work_per_entry) {
  return (2 * kWorkPerFile) + (entries * work_per_entry);
}

absl::Duration BacklogTime(const records::Head& head) {
  return Pacer::TimeFor(head, head.publishing().backlog_work());
}

}  // namespace

PublishCost Pacer::Estimate(const records::Head& head, const iceberg::TableDefinition& table,
                            const records::LogEntry& commit, const conflict::Change& change) {
  const ManifestSizes sizes(table);
  const int64_t files = std::ssize(change.added) + std::ssize(change.removed);
  PublishCost cost{
      .work = std::max<int64_t>(files, 1) * sizes.work_per_entry,
      .work_per_entry = sizes.work_per_entry,
      .is_costly = NeedsOwnSnapshot(commit) || WindowLength(table) == absl::ZeroDuration()};
  if (cost.is_costly) cost.work += kOwnSnapshotWork;
  if (change.removed.empty() || head.published_main().ByteSizeLong() == 0) return cost;

  cost.layout = layouts_.Find(head.uuid());
  const bool is_current =
      cost.layout != nullptr && cost.layout->snapshot_id() == head.published_main().snapshot_id();
  // A file that the layout lacks is unpublished if the layout is current. If an engine has
  // committed since, it may be in any manifest; if only other replicas have published, it is in a
  // small one.
  const bool has_engine_committed =
      !is_current &&
      (cost.layout == nullptr || head.last_pointer_version() > cost.layout->version());
  int64_t in_large = 0;
  int64_t in_small = 0;
  for (const iceberg::DataFile& file : change.removed) {
    const auto place = cost.layout != nullptr ? cost.layout->Find(file) : ManifestLayout::Place();
    if (place.manifest) {
      cost.manifests.push_back(*place.manifest);
      cost.is_costly |=
          cost.layout->EntriesOf(*place.manifest) > kLargeFactor * sizes.churn_entries;
    } else if (place.may_be_unread || has_engine_committed) {
      ++in_large;
    } else if (!is_current) {
      ++in_small;
    }
  }
  cost.is_costly |= in_large > 0;
  cost.work +=
      (std::min(in_large, kMaxUnplaced) * RewriteWork(sizes.full_entries, sizes.work_per_entry)) +
      (std::min(in_small, kMaxUnplaced) * sizes.churn_entries * sizes.work_per_entry);
  return cost;
}

bool Pacer::MustWait(const records::Head& head, const PublishCost& cost, absl::Duration waited) {
  if (BacklogTime(head) < (cost.is_costly ? kCostlyLimit : kCheapLimit)) return false;
  if (!cost.is_costly) {
    const absl::Duration held =
        context_.clock.Now() - absl::FromUnixMicros(head.publishing().held_since_micros());
    if (std::max(waited, held) >= kLongestCheapWait) return false;
  }
  return !LastFailure(head.uuid());
}

absl::Status Pacer::Await(const std::string& uuid, const PublishCost& cost,
                          std::optional<Wait>& wait) {
  if (!wait) wait.emplace();
  wait->of_cheap_commit = cost.is_costly ? nullptr : held_writers_.Hold(uuid);
  const Stopwatch& since_first_wait = wait->since;
  const std::shared_ptr<Signal> progress = Progress(uuid);
  while (true) {
    const uint64_t seen = progress->count();
    const absl::StatusOr<records::Head> head = ReadHead(context_.store, uuid);
    if (!head.ok() || !MustWait(*head, cost, since_first_wait.elapsed())) return absl::OkStatus();
    if (since_first_wait.elapsed() >= kLongestWait) {
      absl::Status status = absl::ResourceExhaustedError(absl::StrCat(
          wire::ToString(head->name()),
          " is getting commits faster than they can be published; nothing was done, so try again"));
      wire::SetRetryDelay(status, kRetryDelay);
      return status;
    }
    // The replica that took the earlier commits may have died.
    context_.jobs.Schedule(Job::kPublish, uuid);
    RETURN_IF_ERROR(CheckNotCancelled());
    progress->Await(seen, kPoll);
  }
}

void Pacer::LetHeldWritersPass(const std::string& uuid) {
  constexpr absl::Duration kPause = absl::Milliseconds(2);
  const Stopwatch since_call;
  while (held_writers_.Find(uuid) != nullptr && since_call.elapsed() < kLongestCheapWait + kPoll) {
    absl::SleepFor(kPause);
  }
}

void Pacer::Charge(const PublishCost& cost, records::LogEntry& commit, records::Head& head) const {
  int64_t work = cost.work;
  for (const size_t manifest : cost.manifests) {
    if (cost.layout->MarkForRewrite(manifest)) {
      work += RewriteWork(cost.layout->EntriesOf(manifest), cost.work_per_entry);
    }
  }
  commit.set_work(work);
  records::Publishing& publishing = *head.mutable_publishing();
  publishing.set_backlog_work(publishing.backlog_work() + work);
  if (publishing.held_since_micros() == 0 && BacklogTime(head) >= kCheapLimit) {
    publishing.set_held_since_micros(absl::ToUnixMicros(context_.clock.Now()));
  }
}

absl::Duration Pacer::PublishDelay(const records::Head& head,
                                   const iceberg::TableDefinition& table) const {
  if (IsNearMaxBacklog(head)) return absl::ZeroDuration();
  const absl::Duration interval = PublishInterval(table);
  return IsBusy(head) ? std::min(interval, WindowLength(table)) : interval;
}

bool Pacer::IsBusy(const records::Head& head) const {
  return BacklogTime(head) >= kBusyTime || IsNearMaxBacklog(head);
}

bool Pacer::IsNearMaxBacklog(const records::Head& head) const {
  return head.backlog() >= context_.options.max_backlog / kEarlyPublishDivisor;
}

bool Pacer::IsHoldingWriters(const records::Head& head) {
  return BacklogTime(head) >= kCostlyLimit;
}

absl::Duration Pacer::TimeFor(const records::Head& head, int64_t work) {
  const int64_t measured = head.publishing().work_per_second();
  constexpr int64_t kMicrosPerSecond = 1'000'000;
  return absl::Microseconds(work * kMicrosPerSecond /
                            (measured != 0 ? measured : kUsualWorkPerSecond));
}

void Pacer::Discharge(Window published, int64_t work, absl::Duration time,
                      records::Head& head) const {
  records::Publishing& publishing = *head.mutable_publishing();
  for (const records::LogEntry& commit : published) {
    head.set_backlog(head.backlog() - BacklogCount(commit));
    publishing.set_backlog_work(publishing.backlog_work() - commit.work());
  }
  // A store of format 1 counted ten for every commit that was not an append.
  if (head.published_version() == head.version()) head.clear_backlog();

  const int64_t before =
      publishing.work_per_second() != 0 ? publishing.work_per_second() : kUsualWorkPerSecond;
  const auto speed = static_cast<int64_t>(static_cast<double>(work) /
                                          absl::ToDoubleSeconds(time + absl::Milliseconds(1)));
  if (work >= kWorkToMeasure || speed > before) {
    publishing.set_work_per_second(std::max(kLeastWorkPerSecond, (before + speed) / 2));
  }
  publishing.set_held_since_micros(
      BacklogTime(head) >= kCheapLimit ? absl::ToUnixMicros(context_.clock.Now()) : 0);
}

void Pacer::NotePublished(const std::string& uuid, ManifestLayout layout) {
  const size_t bytes = layout.bytes();
  layouts_.Insert(uuid, std::move(layout), bytes);
}

std::optional<Pacer::Failure> Pacer::LastFailure(const std::string& uuid) {
  const MutexLock lock(failures_mutex_);
  const auto found = failures_.find(uuid);
  return found != failures_.end() ? std::optional(found->second) : std::nullopt;
}

void Pacer::SetLastFailure(const std::string& uuid, std::optional<Failure> failure) {
  const MutexLock lock(failures_mutex_);
  if (failure) {
    failures_.insert_or_assign(uuid, *std::move(failure));
  } else {
    failures_.erase(uuid);
  }
}

}  // namespace firn::catalog
