#include "services/storage/glob.h"

#include <re2/re2.h>

namespace shunter::storage {
namespace {

std::string Literal(std::string_view text) { return RE2::QuoteMeta({text.data(), text.size()}); }

// Removes the next item from `glob`, and returns it as a regular expression. `depth` counts the
// braces that are open.
std::string TakeItem(std::string_view& glob, int& depth) {
  if (ConsumePrefix(glob, "**/")) return "(?:.*/)?";
  if (ConsumePrefix(glob, "**")) return ".*";
  if (ConsumePrefix(glob, "*")) return "[^/]*";
  if (ConsumePrefix(glob, "?")) return "[^/]";
  if (depth > 0 && ConsumePrefix(glob, ",")) return "|";
  if (glob.starts_with('{') || (depth > 0 && glob.starts_with('}'))) {
    const bool opens = std::exchange(glob, glob.substr(1)).front() == '{';
    depth += opens ? 1 : -1;
    return opens ? "(?:" : ")";
  }
  if (const size_t close = glob.find(']', 2);
      glob.starts_with('[') && close != std::string_view::npos) {
    std::string_view members = std::exchange(glob, glob.substr(close + 1)).substr(1, close - 1);
    const bool negated = ConsumePrefix(members, "!") || ConsumePrefix(members, "^");
    return Format("[{}{}]", negated ? "^" : "", ReplaceAll(Literal(members), "\\-", "-"));
  }
  if (glob.size() > 1) ConsumePrefix(glob, "\\");
  return Literal(std::exchange(glob, glob.substr(1)).substr(0, 1));
}

}  // namespace

StatusOr<Glob> Glob::Parse(std::string_view pattern) {
  constexpr size_t kLongestPattern = 1024;
  if (pattern.size() > kLongestPattern)
    return InvalidArgument("matchGlob is over {} bytes long.", kLongestPattern);
  std::string expression = "(?s)";
  for (int depth = 0; !pattern.empty();) expression += TakeItem(pattern, depth);
  Glob glob;
  glob.expression_ = std::make_shared<const RE2>(expression, RE2::Quiet);
  if (glob.expression_->ok()) return glob;
  return InvalidArgument(
      "matchGlob has an unclosed {{, a range that runs backwards, or bytes that are not UTF-8.");
}

bool Glob::Matches(std::string_view name) const {
  return RE2::FullMatch({name.data(), name.size()}, *expression_);
}

}  // namespace shunter::storage
