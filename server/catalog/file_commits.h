#pragma once

#include <string>

#include "server/catalog/context.h"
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

 private:
  absl::StatusOr<v1::CommitResponse> Land(const v1::CommitRequest& request);
  absl::StatusOr<v1::CommitResponse> Attempt(const v1::CommitRequest& request,
                                             const std::string& digest, const TableView& table);
  absl::Status CheckBacklog(const TableView& table) const;
  absl::Status AwaitSnapshot(v1::CommitResponse& response);

  Context& context_;
  Indexer& indexer_;
  Publisher& publisher_;
  Turns& turns_;
};

}  // namespace firn::catalog
