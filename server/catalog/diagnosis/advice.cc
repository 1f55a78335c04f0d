#include "server/catalog/diagnosis/advice.h"

#include "absl/strings/str_cat.h"
#include "server/catalog/refusals/recording.h"

namespace firn::catalog {
namespace {

using Strings = std::vector<std::string>;
using v1::Conflict;

bool IsEngine(const records::Refusal& refusal) { return refusal.facts().call() == kRestCall; }

constexpr char kUsePlugIn[] =
    "Give Spark, Flink or Kafka Connect Firn's plug-in jar. It tells the server what the job read, "
    "so that the job loses only to a real overlap.";

// Whether the loser is an engine's append that may have read nothing.
bool MayBeBlind(const records::Refusal& refusal) {
  return IsEngine(refusal) && refusal.facts().loser().operation() == v1::OPERATION_APPEND &&
         !refusal.is_merge();
}

// What could go wrong if the loser committed the same files again.
const char* Harm(const v1::Refusal& facts) {
  const bool is_rewrite = facts.loser().operation() == v1::OPERATION_REWRITE;
  switch (facts.conflict().code()) {
    case Conflict::CODE_CONCURRENT_APPEND:
      return "The loser did not see the winner's rows, so its files could repeat a key or miss a "
             "row.";
    case Conflict::CODE_CONCURRENT_DELETE_READ:
      return "The loser relied on rows that have since been moved, changed or deleted.";
    case Conflict::CODE_CONCURRENT_DELETE_DELETE:
      return is_rewrite ? "The compacted files could bring back deleted rows, or hold rows twice."
                        : "The loser's files could undo the winner's change, or hold rows twice.";
    case Conflict::CODE_CONCURRENT_TRANSACTION:
      return "Another instance of the stream has moved on, so the batch could be written twice.";
    case Conflict::CODE_DUPLICATE_FILE:
      return "The file is in the table already, so its rows would count twice.";
    case Conflict::CODE_TABLE_REPLACED:
      return "The work was done for a table that no longer has this name.";
    default:
      return "The work was planned for the table as it no longer is.";
  }
}

Strings ForEngineThatMayHaveReadAll(const records::Refusal& refusal) {
  if (MayBeBlind(refusal)) {
    return {
        "Over REST an append looks like a MERGE that read the whole table. If no job of this table "
        "appends what depends on its rows, set firn.commit.blind-appends=true: appends then never "
        "lose.",
        kUsePlugIn};
  }
  return {
      "Over REST the server cannot tell what was read, so the jobs may have no row in common. The "
      "engine checks for itself and retries; if it gives up, raise commit.retry.num-retries.",
      kUsePlugIn};
}

Strings ForOverlap(const records::Refusal& refusal) {
  const v1::Refusal& facts = refusal.facts();
  const v1::Operation loser = facts.loser().operation();
  if (loser == v1::OPERATION_REWRITE) {
    return {
        "Compact partitions that the winner has finished with, a few in each commit, so that a "
        "loss costs little. In format 3, firn-compactor's compactions do not lose to deletes."};
  }
  const Conflict::Code code = facts.conflict().code();
  const bool is_presumed = IsOverlapPresumed(refusal);
  Strings remedies;
  if (is_presumed && IsEngine(refusal)) return ForEngineThatMayHaveReadAll(refusal);
  if (is_presumed) {
    remedies.emplace_back(
        "The loser declared that it read the whole table. Give it a read predicate (where) for the "
        "rows that it needs; in SQL, a condition on the target's columns.");
  }
  if (facts.conflict().winner().operation() == v1::OPERATION_REWRITE) {
    remedies.emplace_back(
        "Keep the winner's compaction off the partitions that are still being changed, or use "
        "format 3 and firn-compactor, whose compactions let deletes follow their rows.");
  } else if (code == Conflict::CODE_CONCURRENT_APPEND) {
    remedies.emplace_back(
        "If the loser may ignore rows that arrive while it runs, commit it under snapshot "
        "isolation.");
  }
  if (!is_presumed) {
    remedies.emplace_back(
        "Give the two jobs different partitions or keys, or run one after the other.");
  }
  return remedies;
}

Strings ForMovedPointer(const records::Refusal& refusal) {
  if (!IsEngine(refusal)) {
    return {"Use Commit instead of SwapPointer: it loses only to a real overlap."};
  }
  return {
      "The engine retries by itself. If it gives up, raise commit.retry.num-retries, and see that "
      "firn.commit.rebase is not false."};
}

Strings ForChangedTable(const records::Refusal& refusal) {
  const Conflict& conflict = refusal.facts().conflict();
  if (conflict.resolution() == Conflict::RESOLUTION_STOP) {
    return {"Change the job to fit the table's new schema, spec or format; or undo the change."};
  }
  if (conflict.resolution() == Conflict::RESOLUTION_RETRY) {
    return {"Have one job at a time change the table's definition, refs and snapshots."};
  }
  if (conflict.winner().operation() == v1::OPERATION_ROLLBACK) {
    return {"Pause the jobs that change rows while the table is rolled back."};
  }
  Strings remedies = {"Alter the table between this job's runs."};
  if (refusal.is_serializable()) {
    remedies.emplace_back(
        "Under snapshot isolation a job goes on through a compatible schema change.");
  }
  return remedies;
}

}  // namespace

bool IsOverlapPresumed(const records::Refusal& refusal) {
  const v1::Refusal& facts = refusal.facts();
  const Conflict::Code code = facts.conflict().code();
  const bool has_read_everything = IsEngine(refusal) || refusal.has_read_everything();
  // A compaction wins by the rules only if it has removed a file that the loser names.
  const bool may_be_by_predicate = code == Conflict::CODE_CONCURRENT_DELETE_READ &&
                                   facts.conflict().winner().operation() != v1::OPERATION_REWRITE;
  return has_read_everything && facts.loser().operation() != v1::OPERATION_REWRITE &&
         (code == Conflict::CODE_CONCURRENT_APPEND || may_be_by_predicate ||
          code == Conflict::CODE_POINTER_MOVED);
}

RetryAdvice AdviseOnRetry(const records::Refusal& refusal) {
  const v1::Refusal& facts = refusal.facts();
  if (facts.conflict().resolution() == Conflict::RESOLUTION_STOP) {
    return {false, absl::StrCat(Harm(facts), " Running the job again will not help.")};
  }
  if (facts.conflict().code() == Conflict::CODE_HISTORY_EXPIRED) {
    return {false,
            "What happened since the loser's read is no longer known, nor whether an earlier send "
            "of this commit landed. Read again before redoing the work."};
  }
  if (facts.conflict().resolution() == Conflict::RESOLUTION_REPLAN) {
    return {
        false,
        absl::StrCat(
            MayBeBlind(refusal) ? "Only if the append read nothing, which REST does not say. " : "",
            Harm(facts), " Nothing was written: it is safe to read again and redo the work.")};
  }
  if (refusal.was_checked_by_rules()) {
    return {true, "No rule found an overlap. Build new metadata from the same files."};
  }
  if (facts.loser().operation() == v1::OPERATION_ROLLBACK) {
    return {false,
            "It moves main to an existing snapshot, which would now discard the winner's commit."};
  }
  if (facts.loser().operation() == v1::OPERATION_METADATA) {
    return {true,
            "It changes no file. Load the table again, and make the change if it still fits."};
  }
  return {
      false,
      "The conflict rules did not see the change. Nothing was written, and the writer may "
      "retry once it has checked the newer commits for overlap, as Iceberg's Java library does."};
}

Strings Remedies(const records::Refusal& refusal) {
  switch (refusal.facts().conflict().code()) {
    case Conflict::CODE_POINTER_MOVED:
      return ForMovedPointer(refusal);
    case Conflict::CODE_METADATA_CHANGED:
    case Conflict::CODE_PROTOCOL_CHANGED:
      return ForChangedTable(refusal);
    case Conflict::CODE_CONCURRENT_TRANSACTION:
      return {"Stop one of the two instances, or give each stream an app id of its own."};
    case Conflict::CODE_TABLE_REPLACED:
      return {
          "Check that the job is meant for the new table, and restart it. firn table undrop brings "
          "the old one back."};
    case Conflict::CODE_HISTORY_EXPIRED:
      return {"Commit sooner after reading, or raise the server's --history-retention."};
    case Conflict::CODE_DUPLICATE_FILE:
      return {
          "Resend a commit under its first commit id, and give each new file a path of its own."};
    default:
      return ForOverlap(refusal);
  }
}

}  // namespace firn::catalog
