#pragma once

#include <vector>

#include "server/catalog/commit/rest/rebase.h"
#include "server/catalog/commit/rest/rest_updates.h"

namespace firn::catalog {

// Answers the commits of Iceberg's REST API. A commit that is up to date is applied as it stands. A
// snapshot whose parent is no longer the newest is rebased if the conflict rules allow. Otherwise
// it is refused and, if that keeps happening, given a turn for its next attempt. Thread-safe.
class RestCommits {
 public:
  RestCommits(Context& context, Indexer& indexer, Publisher& publisher, Reservations& reservations,
              FileCommitter& file_committer, PointerCommitter& pointer_committer)
      : context_(context),
        indexer_(indexer),
        publisher_(publisher),
        file_committer_(file_committer),
        turns_(context, reservations),
        updates_(context, indexer, publisher, pointer_committer, turns_) {}

  // Applies all of `changes` or none, and returns the metadata of each table. Changes that are
  // recognized as a resend write nothing.
  //   ABORTED:    a requirement has failed, or the commit is in conflict with another.
  //   IsRefusal:  these changes have not landed.
  //   Other:      they may have landed.
  absl::StatusOr<std::vector<MetadataFile>> Commit(const std::vector<TableChange>& changes,
                                                   const Caller& caller);

  // For a load that sends X-Firn-Hold-Ms: blocks new snapshots and file commits to the table for
  // `length`, which is at most Turns::kTurn. Java needs this to change the schema in a transaction,
  // as it gives up if two loads in a row differ.
  void HoldStill(const v1::TableName& name, absl::Duration length);

 private:
  using Files = std::vector<MetadataFile>;

  absl::StatusOr<Files> CommitUnlessResent(const std::vector<TableChange>& changes,
                                           const Caller& caller, bool& is_resend);
  absl::StatusOr<Files> ApplyOrRebase(RestRequest& request, const SnapshotCommit& main);
  absl::StatusOr<Files> AnswerWithoutRebase(RestRequest& request, const absl::Status& rebase);
  void GiveTurnsToLosers(const RestRequest& request);

  Context& context_;
  Indexer& indexer_;
  Publisher& publisher_;
  FileCommitter& file_committer_;
  Turns turns_;
  RestUpdates updates_;
};

}  // namespace firn::catalog
