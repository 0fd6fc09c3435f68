#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Short names for what libraries do with text, and what shunter's messages need. They are not
// Abseil's, whose archive cannot go into the all-reduce library.
namespace shunter {

using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string, std::less<>>;

std::string FormatArguments(fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... args) {
  return FormatArguments(format, fmt::make_format_args(args...));
}

// The value of `key`, or "" if there is none.
std::string Lookup(const StringMap& map, std::string_view key);

// Keeps empty pieces: "a,,b" has three, and "" has one.
Strings Split(std::string_view text, char separator);
// The text before and after the first `separator`; without one, all of it and "".
std::pair<std::string_view, std::string_view> Cut(std::string_view text,
                                                  std::string_view separator);
std::string Join(const Strings& parts, std::string_view separator);
// "a, b or c".
std::string JoinAlternatives(const Strings& parts);
std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);
bool Contains(std::string_view text, std::string_view part);
// Removes `prefix` from `text` if it is there.
bool ConsumePrefix(std::string_view& text, std::string_view prefix);
bool IsDigits(std::string_view text);
// A whole decimal number, with nothing before or after it.
std::optional<int64_t> ParseInt(std::string_view text);
// Also reads "nan" and "inf".
std::optional<double> ParseDouble(std::string_view text);

// `*` stands for any run of characters; nothing else is special.
bool MatchesWildcard(std::string_view text, std::string_view pattern);
// The candidate that `word` is most likely a misspelling of, ignoring case, `_` and `-`.
std::optional<std::string> Nearest(std::string_view word, const Strings& candidates);

// For messages: in double quotes, with control characters escaped and long text cut short.
std::string Quoted(std::string_view text);
// One word of a POSIX shell command.
std::string ShellQuoted(std::string_view word);
std::string ShellCommand(const Strings& words);

bool IsUtf8(std::string_view text);
// Replaces what is not part of a character with U+FFFD.
std::string ToUtf8(std::string_view text);
size_t CountCodePoints(std::string_view text);
std::string_view FirstCodePoints(std::string_view text, size_t count);

// "1 replica", "2 replicas".
std::string Counted(int64_t count, std::string_view noun);

}  // namespace shunter
