#pragma once

#include "server/catalog/context.h"

namespace firn::catalog {

// Nested namespaces and their properties. Thread-safe.
class Namespaces {
 public:
  explicit Namespaces(Context& context) : context_(context) {}

  absl::StatusOr<v1::CreateNamespaceResponse> Create(const v1::CreateNamespaceRequest& request,
                                                     const Caller& caller = {});
  absl::StatusOr<v1::GetNamespaceResponse> Get(const v1::GetNamespaceRequest& request) const;
  absl::StatusOr<v1::ListNamespacesResponse> List(const v1::ListNamespacesRequest& request,
                                                  const Sight& sight) const;
  absl::StatusOr<v1::UpdateNamespaceResponse> Update(const v1::UpdateNamespaceRequest& request,
                                                     const Caller& caller = {});
  absl::StatusOr<v1::DropNamespaceResponse> Drop(const v1::DropNamespaceRequest& request,
                                                 const Caller& caller = {});

 private:
  using Step = absl::FunctionRef<absl::Status(Transaction&, records::Outcome&)>;
  absl::Status Change(const wire::Namespace& name, const Caller& caller, Step step);

  Context& context_;
};

}  // namespace firn::catalog
