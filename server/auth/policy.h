// The access file: static tokens, and everybody's grants. docs/security.md has its form. Pure.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/auth/grants.h"

namespace firn::auth {

struct Principal {
  std::string name;
  Grants grants;
};

class Policy {
 public:
  static absl::StatusOr<Policy> Parse(absl::string_view text);

  // By the token's SHA-256. Null if it is nobody's.
  std::shared_ptr<const Principal> FindToken(const std::string& hash) const;

  // Whoever the identity provider vouches for. They may have no grant.
  Principal ForUser(const std::string& user, const std::vector<std::string>& groups) const;

 private:
  absl::Status AddToken(const std::string& section, absl::string_view value);
  const std::shared_ptr<Principal>& Section(const std::string& name);

  absl::flat_hash_map<std::string, std::shared_ptr<Principal>> by_section_;
  absl::flat_hash_map<std::string, std::shared_ptr<Principal>> by_hash_;
};

}  // namespace firn::auth
