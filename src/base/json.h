#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter {

using Json = nlohmann::json;

// INVALID_ARGUMENT unless `text` is a JSON object, nested at most 64 deep.
StatusOr<Json> ParseJsonObject(std::string_view text);
// Never fails: bytes that are not UTF-8 become U+FFFD.
std::string DumpJson(const Json& value, int indent = -1);

// These forgive a missing key or a wrong type, giving null, "" or 0.
const Json& JsonField(const Json& object, const std::string& key);
std::string JsonString(const Json& object, const std::string& key);
// Also reads a number in quotes, which is how Google's APIs write 64-bit ones.
int64_t JsonInt(const Json& object, const std::string& key);

// Reads a JSON object into a type that has a from_json().
template <typename T>
StatusOr<T> ParseJsonAs(std::string_view text) {
  ASSIGN_OR_RETURN(const Json json, ParseJsonObject(text));
  try {
    return json.get<T>();
  } catch (const Json::exception& error) {
    return InvalidArgument("Unexpected JSON: {}", error.what());
  }
}

}  // namespace shunter
