#pragma once

#include "server/catalog/indexer.h"
#include "server/catalog/pointer_move.h"

namespace firn::catalog {

// What moving the pointer to a writer's own metadata does to the table; INVALID_ARGUMENT if it
// would damage it. A writer that `described` its change cannot have meant a rollback.
absl::StatusOr<v1::Operation> VetSwap(Context& context, Indexer& indexer, const TableView& table,
                                      bool described, PointerMove& move);

}  // namespace firn::catalog
