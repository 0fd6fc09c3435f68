#include "services/tasks/python_json.h"

#include <algorithm>
#include <array>

namespace shunter::tasks {
namespace {

// Moves the string that `text` starts with to `strict`.
void MoveString(std::string_view& text, std::string& strict) {
  size_t at = 1;
  strict += '"';
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (static_cast<unsigned char>(text[at]) < ' ') {
      strict += Format("\\u{:04x}", static_cast<int>(text[at]));
    } else {
      strict += text[at];
      if (text[at] == '\\' && at + 1 < text.size()) strict += text[++at];
    }
  }
  if (at < text.size()) strict += text[at++];
  text.remove_prefix(at);
}

}  // namespace

StatusOr<Json> ParsePythonJson(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>({"NaN", "Infinity", "-Infinity"});
  std::string strict;
  while (!text.empty()) {
    const auto* word =
        std::ranges::find_if(kWords, [&](auto one) { return text.starts_with(one); });
    if (text.front() == '"') {
      MoveString(text, strict);
    } else if (word != kWords.end()) {
      strict += Format("\"{}\"", *word);
      text.remove_prefix(word->size());
    } else {
      strict += text.front();
      text.remove_prefix(1);
    }
  }
  return ParseJsonObject(strict);
}

}  // namespace shunter::tasks
