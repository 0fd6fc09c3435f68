#include "cli/flags/duration.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"

namespace shunter::cli {
namespace {

constexpr Nanos kLongestDuration = 36500 * kDay;

std::optional<Nanos> UnitNamed(std::string_view word) {
  static const std::map<Nanos, Strings> kUnits = {
      {kMillisecond, {"ms"}},
      {kSecond, {"s", "sec", "secs", "second", "seconds"}},
      {kMinute, {"m", "min", "mins", "minute", "minutes"}},
      {kHour, {"h", "hr", "hrs", "hour", "hours"}},
      {kDay, {"d", "day", "days"}},
      {7 * kDay, {"w", "week", "weeks"}}};
  for (const auto& [length, names] : kUnits) {
    if (std::ranges::count(names, word) > 0) return length;
  }
  return std::nullopt;
}

// "30:00" is left as it is, and so refused: it could be hours or minutes.
std::string WithUnits(std::string_view text) {
  if (ParseDouble(text)) return Format("{}s", text);
  const Strings clock = Split(text, ':');
  if (clock.size() != 3) return std::string(text);
  return Format("{}h{}m{}s", ReplaceAll(clock[0], "-", "d"), clock[1], clock[2]);
}

}  // namespace

std::optional<Nanos> ParseDuration(std::string_view text) {
  constexpr std::string_view kOfNumbers = "0123456789.";
  const std::string written = WithUnits(ToLower(Trim(text)));
  double total = 0;
  for (std::string_view rest = written; !rest.empty();) {
    const std::string_view number = rest.substr(0, rest.find_first_not_of(kOfNumbers));
    rest.remove_prefix(number.size());
    const std::string_view word = rest.substr(0, rest.find_first_of(kOfNumbers));
    rest.remove_prefix(word.size());
    const std::optional<double> count = ParseDouble(number);
    const std::optional<Nanos> unit = UnitNamed(Trim(word));
    if (!count || !unit) return std::nullopt;
    total += *count * static_cast<double>(*unit);
  }
  if (total < 1 || total > static_cast<double>(kLongestDuration)) return std::nullopt;
  return std::llround(total);
}

}  // namespace shunter::cli
