#include "client/launcher/version_range.h"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace shunter::launcher {
namespace {

using Release = std::vector<int64_t>;

// Empty unless it is only numbers and dots.
Release ReleaseOf(std::string_view version) {
  Release numbers;
  for (const std::string& part : Split(version, '.')) {
    const std::optional<int64_t> number = ParseInt(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

bool Breaks(Release version, const std::string& clause) {
  static const RE2 kClause(R"(\s*(==|!=|>=|<=|~=|[<>^~]?)\s*(\d+(?:\.\d+)*)(\.\*)?\s*)");
  std::string sign;
  std::string numbers;
  std::string wildcard;
  if (!RE2::FullMatch(clause, kClause, &sign, &numbers, &wildcard)) return false;
  Release bound = ReleaseOf(numbers);
  if (bound.empty()) return false;
  const ptrdiff_t written = std::ssize(bound);
  const size_t length = std::max(version.size(), bound.size());
  version.resize(length);
  bound.resize(length);
  const auto differs_in_first = [&](ptrdiff_t count) {
    return !std::equal(bound.begin(), bound.begin() + std::min(count, written), version.begin());
  };
  const bool differs = wildcard.empty() ? version != bound : differs_in_first(written);
  if (sign.empty() || sign == "==") return differs;
  if (sign == "!=") return !differs;
  if (sign == "<") return version >= bound;
  if (sign == "<=") return version > bound;
  if (sign == ">") return version <= bound;
  // The rest are lower bounds, which also fix so many of the first numbers.
  ptrdiff_t fixed = 0;
  if (sign == "~=") fixed = written - 1;
  if (sign == "~") fixed = 2;
  if (sign == "^")
    fixed =
        std::ranges::find_if(bound, [](int64_t number) { return number != 0; }) - bound.begin() + 1;
  return version < bound || differs_in_first(fixed);
}

}  // namespace

bool IsOutsideRange(std::string_view version, std::string_view range) {
  const Release release = ReleaseOf(Cut(version, "+").first);
  if (release.empty() || Contains(range, "|")) return false;
  return std::ranges::any_of(Split(range, ','),
                             [&](const std::string& clause) { return Breaks(release, clause); });
}

}  // namespace shunter::launcher
