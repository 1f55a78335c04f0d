#pragma once

#include "server/catalog/context/store_context.h"

namespace firn::catalog {

// One page of the answer to DiffTable. The index must cover the versions.
absl::StatusOr<v1::DiffTableResponse> DiffVersions(StoreContext& context, const TableState& table,
                                                   const v1::DiffTableRequest& request, int64_t to);

// `version` is the one that added or `removed` the file.
v1::FileChange ToFileChange(const records::File& file, bool removed, int64_t version,
                            const iceberg::TableDefinition& table);

void AddTo(v1::FileTotals& totals, const records::File& file);

}  // namespace firn::catalog
