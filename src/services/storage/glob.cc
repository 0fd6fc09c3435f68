#include "services/storage/glob.h"

#include <algorithm>
#include <vector>

namespace shunter::storage {
namespace {

constexpr size_t kMaxAlternatives = 256;
constexpr size_t kLongestPattern = 1024;

// Removes the next one-character item from `pattern`, and returns it whole, such as "[a-z]".
std::string_view TakeItem(std::string_view& pattern) {
  size_t size = pattern.starts_with('\\') && pattern.size() > 1 ? 2 : 1;
  if (pattern.starts_with('[') && pattern.find(']', 2) != std::string_view::npos)
    size = pattern.find(']', 2) + 1;
  const std::string_view item = pattern.substr(0, size);
  pattern.remove_prefix(size);
  return item;
}

bool ItemMatches(std::string_view item, char c) {
  if (item == "?") return c != '/';
  if (item.size() < 3) return item.back() == c;
  item = item.substr(1, item.size() - 2);
  const bool negated = ConsumePrefix(item, "!") || ConsumePrefix(item, "^");
  bool found = false;
  for (size_t i = 0; i < item.size(); ++i) {
    const bool range = i + 2 < item.size() && item[i + 1] == '-';
    found = found || (range ? item[i] <= c && c <= item[i + 2] : item[i] == c);
    if (range) i += 2;
  }
  return found != negated;
}

// Follows every way of matching at once, so that no pattern takes more than quadratic time.
bool MatchesOne(std::string_view pattern, std::string_view name) {
  std::vector<bool> reached(name.size() + 1);
  reached[0] = true;
  while (!pattern.empty()) {
    const bool folders = ConsumePrefix(pattern, "**/");
    const bool anything = !folders && ConsumePrefix(pattern, "**");
    const bool segment = !folders && !anything && ConsumePrefix(pattern, "*");
    const std::string_view item = folders || anything || segment ? "" : TakeItem(pattern);
    std::vector<bool> next(name.size() + 1);
    bool earlier = false;
    for (size_t i = 0; i <= name.size(); ++i) {
      const bool after_slash = i > 0 && name[i - 1] == '/';
      if (!item.empty()) {
        const bool continues_character =
            i > 0 && (static_cast<unsigned char>(name[i - 1]) & 0xC0U) == 0x80;
        next[i] = i > 0 && ((reached[i - 1] && ItemMatches(item, name[i - 1])) ||
                            (item == "?" && continues_character && next[i - 1]));
      } else if (segment) {
        next[i] = reached[i] || (i > 0 && next[i - 1] && !after_slash);
      } else {
        next[i] = reached[i] || (earlier && (anything || after_slash));
      }
      earlier = earlier || reached[i];
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace

StatusOr<Glob> Glob::Parse(std::string_view pattern) {
  if (pattern.size() > kLongestPattern)
    return InvalidArgument("matchGlob is over {} bytes long.", kLongestPattern);
  Glob glob;
  for (Strings pending = {std::string(pattern)}; !pending.empty();) {
    const std::string text = std::move(pending.back());
    pending.pop_back();
    const size_t close = text.find('}');
    const size_t open = close == std::string::npos ? close : text.rfind('{', close);
    if (open == std::string::npos) {
      glob.alternatives_.push_back(text);
      continue;
    }
    for (const std::string& choice : Split(text.substr(open + 1, close - open - 1), ',')) {
      pending.push_back(Format("{}{}{}", text.substr(0, open), choice, text.substr(close + 1)));
    }
    if (pending.size() + glob.alternatives_.size() > kMaxAlternatives) {
      return InvalidArgument("matchGlob has over {} alternatives.", kMaxAlternatives);
    }
  }
  return glob;
}

bool Glob::Matches(std::string_view name) const {
  return std::ranges::any_of(alternatives_,
                             [&](const std::string& pattern) { return MatchesOne(pattern, name); });
}

}  // namespace shunter::storage
