// Checked access to JSON for the parsers of this module. Everything here throws Malformed.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "absl/strings/string_view.h"
#include "iceberg/malformed.h"

namespace firn::iceberg {

using Json = nlohmann::json;
using StringMap = std::map<std::string, std::string>;

// Accepts a byte-order mark. Refuses nesting deep enough to exhaust the stack.
Json ParseJson(absl::string_view text);
std::string Dump(const Json& json);

// `json` as a T: bool, int32_t, int64_t, std::string or StringMap. `name` is for the error.
template <typename T>
T As(const Json& json, const char* name);

// The member `key`, or nullptr if it is absent or null.
const Json* Find(const Json& object, const char* key);
const Json& Member(const Json& object, const char* key);

// The elements of the array `key`; none if it is absent.
const Json::array_t& Elements(const Json& object, const char* key);

template <typename T>
T Required(const Json& object, const char* key) {
  return As<T>(Member(object, key), key);
}

template <typename T>
std::optional<T> Optional(const Json& object, const char* key) {
  const Json* member = Find(object, key);
  return member != nullptr ? std::optional<T>(As<T>(*member, key)) : std::nullopt;
}

template <typename T>
void SetIfPresent(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

// The members that are not `known`, as text, so that they survive a round trip. Empty if none.
std::string Extras(const Json& object, std::initializer_list<absl::string_view> known);
// An object that holds what Extras returned.
Json ObjectWith(const std::string& extras);

}  // namespace firn::iceberg
