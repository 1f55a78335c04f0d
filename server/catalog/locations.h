// Whose each folder of the warehouse is. A purge deletes all that is below a table's locations, so
// nothing of another table's or view's may be there.
#pragma once

#include <string>

#include "server/catalog/context.h"

namespace firn::catalog {

// Below the namespace's `location` if it has one, and otherwise the warehouse. The UUID makes it
// the table's or view's own, whatever takes the name later.
absl::StatusOr<std::string> DefaultLocation(const Context& context, const v1::TableName& name,
                                            const std::string& uuid);

// Fails unless `location` is allowed, and overlaps that of no other owner.
absl::Status CheckLocationIsFree(const Context& context, const std::string& location,
                                 Owners owners);

// Fails if `path`, which need not be allowed, is inside the location of another owner.
absl::Status CheckNotInsideAnother(const Context& context, const std::string& path, Owners owners);

// Fails unless files can be written in `folder`, which ends in a slash. On a disk this makes it.
absl::Status CheckWritable(OwnFiles files, const std::string& folder);

// The same as CheckNotInsideAnother, for the properties that send a table's files elsewhere.
absl::Status CheckWritePaths(const Context& context, const iceberg::Properties& properties,
                             Owners owners);

// All of those checks, for a table that is new at its location and `replaces` another, or none.
absl::Status CheckNewLocation(Context& context, const iceberg::TableDefinition& table,
                              absl::string_view replaces = "");

// Adds a canonical location to those `claimed` by a table or view, which keeps them all until it is
// dropped.
absl::Status ClaimLocation(Transaction& transaction, const std::string& uuid,
                           const std::string& location,
                           google::protobuf::RepeatedPtrField<std::string>& claimed);

}  // namespace firn::catalog
