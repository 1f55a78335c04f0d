#include "server/auth/jwt.h"

#include <rhonabwy.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "iceberg/json.h"
#include "server/base/limits.h"

namespace firn::auth {
namespace {

using iceberg::Find;
using iceberg::Json;
using iceberg::Malformed;
using iceberg::Optional;
using iceberg::Required;

// For the issuer's clock being ahead of ours, or behind.
constexpr absl::Duration kLeeway = absl::Seconds(30);
constexpr size_t kMaxTokenBytes = size_t{32} << 10;
// Neither `none`, nor those for which a public key could pass as the secret.
constexpr std::array kAlgorithms = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                    "PS512", "ES256", "ES384", "ES512", "EdDSA"};

absl::Status Refused(absl::string_view why) {
  return absl::UnauthenticatedError(absl::StrCat("the token is not valid: ", why));
}

Json DecodePart(absl::string_view part) {
  std::string text;
  if (!absl::WebSafeBase64Unescape(part, &text)) text.clear();
  const absl::StatusOr<Json> json = iceberg::Parsing([&] { return iceberg::ParseJson(text); });
  if (!json.ok() || !json->is_object()) throw Malformed("it is not a JWT");
  return *json;
}

// Uses only the key that it is given, never one that the token carries or points at.
bool IsSignedBy(absl::string_view token, const std::string& jwk) {
  jwt_t* parsed = nullptr;
  jwk_t* key = nullptr;
  const bool made = r_jwt_init(&parsed) == RHN_OK && r_jwk_init(&key) == RHN_OK;
  const std::unique_ptr<jwt_t, void (*)(jwt_t*)> owned_token(parsed, r_jwt_free);
  const std::unique_ptr<jwk_t, void (*)(jwk_t*)> owned_key(key, r_jwk_free);
  return made && r_jwk_import_from_json_str(key, jwk.c_str()) == RHN_OK &&
         r_jwt_advanced_parse(parsed, std::string(token).c_str(), R_PARSE_NONE,
                              R_FLAG_IGNORE_REMOTE) == RHN_OK &&
         r_jwt_verify_signature(parsed, key, R_FLAG_IGNORE_REMOTE) == RHN_OK;
}

// A claim that is one string, or several.
std::vector<std::string> Strings(const Json& claims, const char* name) {
  const Json* claim = Find(claims, name);
  if (claim != nullptr && claim->is_string()) return {claim->get<std::string>()};
  return iceberg::ListOf<std::string>(claims, name);
}

absl::Time TimeOf(const Json& claims, const char* name) {
  const Json& seconds = iceberg::Member(claims, name);
  if (!seconds.is_number()) throw Malformed("'", name, "' is not a number");
  return absl::UnixEpoch() + absl::Seconds(seconds.get<double>());
}

Claims ReadClaims(const Json& json, const JwtRules& rules) {
  if (Required<std::string>(json, "iss") != rules.issuer) throw Malformed("it has another issuer");
  if (std::ranges::count(Strings(json, "aud"), rules.audience) == 0) {
    throw Malformed("it is for another audience");
  }
  Claims claims{.user = Required<std::string>(json, rules.user_claim.c_str()),
                .groups = Strings(json, rules.groups_claim.c_str()),
                .expiry = TimeOf(json, "exp")};
  if (Find(json, "nbf") != nullptr) claims.start = TimeOf(json, "nbf");
  if (claims.user.empty() || claims.user.size() > limits::kMaxNameBytes) {
    throw Malformed("'", rules.user_claim, "' is empty or too long");
  }
  // Some providers let anyone put any address in their profile.
  if (rules.user_claim == "email" && !Optional<bool>(json, "email_verified").value_or(true)) {
    throw Malformed("its address has not been verified");
  }
  return claims;
}

}  // namespace

absl::Status Claims::CheckTime(absl::Time now) const {
  if (now >= expiry + kLeeway) return Refused("it has expired");
  return now < start - kLeeway ? Refused("its time has not come") : absl::OkStatus();
}

absl::StatusOr<KeySet> KeySet::Parse(absl::string_view jwks) {
  return iceberg::Parsing([&] {
    KeySet set;
    const Json json = iceberg::ParseJson(jwks);
    for (const Json& key : iceberg::RequiredElements(json, "keys")) {
      if (Optional<std::string>(key, "use").value_or("sig") != "sig" ||
          Required<std::string>(key, "kty") == "oct") {
        continue;
      }
      set.keys_.push_back({Optional<std::string>(key, "kid").value_or(""),
                           Optional<std::string>(key, "alg").value_or(""), iceberg::Dump(key)});
    }
    return set;
  });
}

absl::StatusOr<Claims> KeySet::Verify(absl::string_view token, const JwtRules& rules) const {
  if (!LooksLikeJwt(token)) return Refused("it is not a JWT");
  const std::vector<absl::string_view> parts = absl::StrSplit(token, '.');
  try {
    const Json header = DecodePart(parts[0]);
    const Json payload = DecodePart(parts[1]);
    const auto algorithm = Required<std::string>(header, "alg");
    if (std::ranges::count(kAlgorithms, algorithm) == 0 || header.contains("crit") ||
        header.contains("zip")) {
      return Refused("its algorithm or an extension is not accepted");
    }
    const std::optional<std::string> id = Optional<std::string>(header, "kid");
    bool is_named = false;
    for (const Key& key : keys_) {
      if (id && !key.id.empty() && key.id != *id) continue;
      is_named |= key.id == id;
      if ((key.algorithm.empty() || key.algorithm == algorithm) && IsSignedBy(token, key.jwk)) {
        return ReadClaims(payload, rules);
      }
    }
    if (is_named) return Refused("its signature is wrong");
    return absl::NotFoundError("the token is not valid: no key of the issuer has signed it");
  } catch (const Malformed& error) {
    return Refused(error.what());
  }
}

bool LooksLikeJwt(absl::string_view token) {
  return token.size() <= kMaxTokenBytes && std::ranges::count(token, '.') == 2;
}

}  // namespace firn::auth
