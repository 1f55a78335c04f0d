#pragma once

#include <vector>

#include "server/catalog/engine_receipts.h"
#include "server/catalog/indexer.h"
#include "server/catalog/pointer_move.h"
#include "server/catalog/tables.h"

namespace firn::catalog {

// Pointer commits as Iceberg's engines make them: requirements and updates, from which the server
// writes the metadata. Thread-safe.
class EngineCommits {
 public:
  EngineCommits(Context& context, Indexer& indexer, Turns& turns, Tables& tables)
      : context_(context), indexer_(indexer), turns_(turns), tables_(tables) {}

  // Applies all of `changes` or none, and returns the metadata of each table. Changes that
  // come again write nothing, as far as EngineReceipts knows them.
  //   ABORTED:     a requirement failed, or another commit is in the way.
  //   IsRefusal:   these changes have not landed.
  //   Other:       they may have.
  absl::StatusOr<std::vector<MetadataFile>> Commit(const std::vector<TableChange>& changes,
                                                   const Caller& caller);

 private:
  struct Request;
  struct Part;

  absl::StatusOr<std::vector<MetadataFile>> Apply(const Request& request);
  absl::Status Draft(const Request& request, Part& part);
  absl::Status DraftNewTable(Part& part);
  absl::Status Write(const Request& request, Part& part);
  absl::Status Land(const Request& request, std::vector<Part>& parts);

  Context& context_;
  Indexer& indexer_;
  Turns& turns_;
  Tables& tables_;
};

}  // namespace firn::catalog
