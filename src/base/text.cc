#include "base/text.h"

#include <utf8.h>

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <locale>
#include <numeric>
#include <ranges>

namespace shunter {
namespace {

// Insertions, deletions, substitutions and swaps of neighbours each count one.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    before.swap(previous);
    previous.swap(row);
  }
  return previous.back();
}

const std::ctype<char>& Ascii() { return std::use_facet<std::ctype<char>>(std::locale::classic()); }

std::string Letters(std::string_view word) {
  std::string letters = ToLower(word);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-'; });
  return letters;
}

}  // namespace

std::string Lookup(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

Strings Split(std::string_view text, char separator) {
  Strings pieces;
  for (const auto piece : std::views::split(text, separator))
    pieces.emplace_back(piece.begin(), piece.end());
  return text.empty() ? Strings{""} : pieces;
}

std::pair<std::string_view, std::string_view> Cut(std::string_view text,
                                                  std::string_view separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, ""};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string Join(const Strings& parts, std::string_view separator) {
  return boost::join(parts, separator);
}

std::string JoinAlternatives(const Strings& parts) {
  if (parts.size() < 2) return Join(parts, "");
  return Join({parts.begin(), parts.end() - 1}, ", ") + " or " + parts.back();
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  Ascii().tolower(lower.data(), lower.data() + lower.size());
  return lower;
}

std::string ToUpper(std::string_view text) {
  std::string upper(text);
  Ascii().toupper(upper.data(), upper.data() + upper.size());
  return upper;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  return boost::replace_all_copy(std::string(text), from, to);
}

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool IsDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<int64_t> ParseInt(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> ParseDouble(std::string_view text) {
  text = Trim(text);
  if (!text.starts_with("+-")) ConsumePrefix(text, "+");
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool MatchesWildcard(std::string_view text, std::string_view pattern) {
  const Strings pieces = Split(pattern, '*');
  if (pieces.size() == 1) return text == pattern;
  if (!ConsumePrefix(text, pieces.front())) return false;
  for (size_t i = 1; i + 1 < pieces.size(); ++i) {
    const size_t at = text.find(pieces[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + pieces[i].size());
  }
  return text.ends_with(pieces.back());
}

std::optional<std::string> Nearest(std::string_view word, const Strings& candidates) {
  constexpr size_t kLongestWord = 100;
  if (word.size() > kLongestWord) return std::nullopt;
  const std::string letters = Letters(word);
  const size_t tolerance = std::max<size_t>(1, letters.size() / 3);
  std::optional<std::string> best;
  size_t best_cost = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    const std::string other = Letters(candidate);
    const size_t cost = EditDistance(letters, other);
    // A shortened or lengthened name (`image` for `imageUri`) is far by edits but plain to see.
    const bool part = std::min(letters.size(), other.size()) >= 3 &&
                      (Contains(other, letters) || Contains(letters, other));
    if ((cost <= tolerance || part) && cost < best_cost) {
      best = candidate;
      best_cost = cost;
    }
  }
  return best;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string quoted = "\"";
  for (const char c : ToUtf8(text.substr(0, kLongest))) {
    if (c == '\n') {
      quoted += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      quoted += Format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + (text.size() > kLongest ? "...\"" : "\"");
}

std::string ShellQuoted(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_@%+=:,./-").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return plain ? std::string(word) : "'" + ReplaceAll(word, "'", R"('\'')") + "'";
}

std::string ShellCommand(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(ShellQuoted(word));
  return Join(quoted, " ");
}

bool IsUtf8(std::string_view text) {
  // Nearly all text is ASCII, which this tells several times as fast.
  return (std::reduce(text.begin(), text.end(), 0, std::bit_or()) & 0x80) == 0 ||
         utf8::is_valid(text);
}

std::string ToUtf8(std::string_view text) {
  return IsUtf8(text) ? std::string(text) : utf8::replace_invalid(text);
}

size_t CountCodePoints(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80; });
}

std::string_view FirstCodePoints(std::string_view text, size_t count) {
  const auto* const end = std::ranges::find_if(
      text, [&](unsigned char c) { return (c & 0xC0U) != 0x80 && count-- == 0; });
  return {text.begin(), end};
}

std::string Counted(int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace shunter
