#pragma once

#include <string>

#include "common/iceberg/updates/view_updates.h"
#include "server/catalog/context/context.h"

namespace firn::catalog {

// Writes the rows of a view. `claimed` gives its locations and write paths.
void PutView(Transaction& transaction, const v1::TableName& name, records::View view,
             const records::Head& claimed);

// Iceberg views. Each is one row of the store, which has a copy of its metadata file. Thread-safe.
class Views {
 public:
  using View = records::View;

  explicit Views(Context& context) : context_(context) {}

  // `commit` must add a schema and a version, and make that version current.
  absl::StatusOr<View> Create(const v1::TableName& name, const iceberg::ViewCommit& commit,
                              const Caller& caller);
  absl::StatusOr<View> Register(const v1::TableName& name, const std::string& metadata_location,
                                const Caller& caller);
  // Whether Register would succeed, once the namespace exists.
  absl::Status CheckRegistration(const v1::TableName& name, const std::string& metadata_location,
                                 const Caller& caller) const;
  absl::StatusOr<View> Load(const v1::TableName& name) const;
  // For a resent request: the metadata of the first response.
  absl::StatusOr<View> Reload(const records::Outcome& outcome) const;
  absl::StatusOr<v1::ListTablesResponse> List(const v1::ListTablesRequest& request,
                                              const AccessFilter& access) const;
  // ABORTED if a requirement fails.
  absl::StatusOr<View> Commit(const v1::TableName& name, const iceberg::ViewCommit& commit,
                              const Caller& caller);
  absl::Status Rename(const v1::RenameTableRequest& request, const Caller& caller);
  // Leaves the view's files, so that another catalog can register it.
  absl::Status Drop(const v1::TableName& name, const Caller& caller);

 private:
  absl::StatusOr<iceberg::ViewMetadata> Accept(const v1::TableName& name,
                                               const std::string& metadata_location,
                                               const Caller& caller) const;
  // Points `name` at a metadata file that holds `metadata`: the file `location`, or a new one if
  // that is empty. `before` is the view's current row, or null for a new view. Stale if the view
  // has changed since.
  absl::StatusOr<View> Save(const v1::TableName& name, const View* before,
                            const iceberg::ViewMetadata& metadata, const std::string& location,
                            const Caller& caller);

  Context& context_;
  // Serializes the commits to one view, so that they do not keep making each other stale.
  Keyed<std::mutex> locks_;
};

}  // namespace firn::catalog
