#include "base/json.h"

namespace shunter {

namespace {

// Copying and printing recurse, so a deep document would overflow the stack there.
constexpr int kDeepest = 64;

// The parser's own hook for this takes quadratic time on a long list of objects.
bool IsTooDeep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kDeepest; ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    }
  }
  return depth > kDeepest;
}

}  // namespace

StatusOr<Json> ParseJsonObject(std::string_view text) {
  if (IsTooDeep(text)) return InvalidArgument("The JSON is nested more than {} deep.", kDeepest);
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
