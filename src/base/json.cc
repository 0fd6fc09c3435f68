#include "base/json.h"

#include "base/json_depth.h"

namespace shunter {

StatusOr<Json> ParseJsonObject(std::string_view text) {
  RETURN_IF_ERROR(CheckJsonDepth(text));
  try {
    Json json = Json::parse(text);
    if (!json.is_object()) return InvalidArgument("Expected a JSON object.");
    return json;
  } catch (const Json::exception& error) {
    return InvalidArgument("Invalid JSON: {}.", ToUtf8(Cut(error.what(), "] ").second));
  }
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& JsonField(const Json& object, const std::string& key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string JsonString(const Json& object, const std::string& key) {
  const Json& field = JsonField(object, key);
  return field.is_string() ? field.get<std::string>() : "";
}

int64_t JsonInt(const Json& object, const std::string& key) {
  const Json& field = JsonField(object, key);
  if (field.is_number_integer()) return field.get<int64_t>();
  return ParseInt(JsonString(object, key)).value_or(0);
}

}  // namespace shunter
