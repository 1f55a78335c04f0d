#pragma once

#include <span>

#include "server/catalog/context.h"
#include "server/catalog/file_draft.h"
#include "server/catalog/indexer.h"
#include "server/catalog/publisher.h"
#include "server/catalog/turns.h"

namespace firn::catalog {

// Commits that name files and leave the Iceberg metadata to the publisher. Thread-safe.
class FileCommits {
 public:
  FileCommits(Context& context, Indexer& indexer, Publisher& publisher, Turns& turns)
      : context_(context), indexer_(indexer), publisher_(publisher), turns_(turns) {}

  absl::StatusOr<v1::CommitResponse> Commit(const v1::CommitRequest& request);
  absl::StatusOr<v1::CommitTablesResponse> CommitTables(const v1::CommitTablesRequest& request);

  // The same for an engine's snapshot, which `request` describes. It needs a base.
  absl::Status CommitSnapshot(const v1::CommitRequest& request, const EngineSnapshot& engine);

 private:
  struct Part;
  using Parts = std::span<Part>;

  absl::Status Commit(Parts parts);
  absl::Status Land(Parts parts);
  absl::Status Attempt(Parts parts);
  absl::Status FindReplay(Part& part);
  absl::Status CheckCanRebase(const Part& part);
  absl::Status Judge(Part& part);
  absl::Status Append(Transaction& transaction, Part& part);
  absl::Status CheckBacklog(const TableView& table) const;
  absl::Status AwaitSnapshot(v1::CommitResponse& response);

  Context& context_;
  Indexer& indexer_;
  Publisher& publisher_;
  Turns& turns_;
};

}  // namespace firn::catalog
