#include "node/serving/json_text.h"

#include "base/json.h"

namespace shunter::serving {
namespace {

// The length of the string that `text` begins with, with its quotes; or 1 if it begins with none.
size_t TokenLength(std::string_view text) {
  if (text.front() != '"') return 1;
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at + 1;
  }
  return text.size();
}

// Replaces each such word outside strings by what `replace` makes of it.
std::string ReplaceNonFinite(std::string_view text, std::string (*replace)(std::string_view)) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    std::string_view found;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (text.starts_with(word)) found = word;
    }
    const size_t length = found.empty() ? TokenLength(text) : found.size();
    found.empty() ? result.append(text.substr(0, length)) : result.append(replace(found));
    text.remove_prefix(length);
  }
  return result;
}

Status CheckJsonText(std::string_view text) {
  // The library would stop at the first, and pass over the second.
  if (Contains(text, {"\0", 1}) || text.starts_with("\xEF\xBB\xBF"))
    return InvalidArgument("It is not JSON: it holds a NUL or a byte order mark.");
  if (Json::accept(text)) return OkStatus();
  const std::string finite =
      ReplaceNonFinite(text, [](std::string_view) { return std::string("null"); });
  if (Json::accept(finite)) return OkStatus();
  // Only a parse says why. The callback keeps it from building anything.
  try {
    const Json nothing = Json::parse(finite, [](int, Json::parse_event_t, Json&) { return false; });
  } catch (const Json::exception& error) {
    constexpr size_t kLongestReason = 200;
    const std::string reason = ToUtf8(Cut(Cut(error.what(), "] ").second, "; last read").first);
    return InvalidArgument("It is not JSON: {}.",
                           FirstCodePoints(ReplaceAll(reason, "line 1, ", ""), kLongestReason));
  }
  return InvalidArgument("It is not JSON.");
}

JsonItem ItemIn(std::string_view text, bool has_key) {
  if (!has_key) return {.value = std::string(text)};
  const size_t length = TokenLength(text);
  return {.key = Json::parse(text.substr(0, length)).get<std::string>(),
          .value = std::string(text.substr(length + 1))};
}

}  // namespace

StatusOr<std::string> CompactJson(std::string_view text) {
  RETURN_IF_ERROR(CheckJsonText(text));
  std::string compact;
  compact.reserve(text.size());
  while (!text.empty()) {
    const size_t length = TokenLength(text);
    if (text.front() > ' ') compact.append(text.substr(0, length));
    text.remove_prefix(length);
  }
  return compact;
}

std::string QuoteNonFinite(std::string_view text) { return ReplaceNonFinite(text, JsonText); }

std::vector<JsonItem> ItemsOf(std::string_view compact) {
  std::vector<JsonItem> items;
  const bool is_object = compact.starts_with('{');
  if (compact.size() <= 2 || (!is_object && !compact.starts_with('['))) return items;
  size_t start = 1;
  int64_t depth = 0;
  for (size_t at = 1; at < compact.size(); at += TokenLength(compact.substr(at))) {
    const char c = compact[at];
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (depth < 0 || (depth == 0 && c == ',')) {
      items.push_back(ItemIn(compact.substr(start, at - start), is_object));
      start = at + 1;
    }
  }
  return items;
}

std::string JsonText(std::string_view text) { return DumpJson(Json(text)); }

std::string ArrayOf(const std::vector<JsonItem>& items) {
  Strings values;
  for (const JsonItem& item : items) values.push_back(item.value);
  return Format("[{}]", Join(values, ","));
}

std::string ObjectOf(const std::vector<JsonItem>& items) {
  Strings members;
  for (const JsonItem& item : items) members.push_back(JsonText(item.key) + ":" + item.value);
  return Format("{{{}}}", Join(members, ","));
}

}  // namespace shunter::serving
