#include "client/launcher/ignore_rules.h"

#include <fnmatch.h>

#include <ranges>
#include <span>

namespace shunter::launcher {
namespace {

// Nearly all patterns are a name or `*.ending`, and a project has hundreds of them.
bool MatchesName(const std::string& pattern, const std::string& name) {
  const auto is_special = [](char c) { return c == '*' || c == '?' || c == '[' || c == '\\'; };
  if (pattern.empty() || name.empty()) return false;
  if (!is_special(pattern.front()) && pattern.front() != name.front()) return false;
  if (const char last = pattern.back(); !is_special(last) && last != ']' && last != name.back())
    return false;
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool MatchesPath(const Strings& parts, std::span<const std::string> path) {
  // Whether the parts so far can match the first so many names.
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  for (const std::string& part : parts) {
    std::vector<bool> next(path.size() + 1);
    // At the end it stands for what is inside a folder, and not for the folder.
    const bool may_be_empty = part == "**" && &part != &parts.back();
    next[0] = may_be_empty && reached[0];
    for (size_t i = 1; i <= path.size(); ++i) {
      next[i] = part == "**" ? next[i - 1] || reached[i - 1] || (may_be_empty && reached[i])
                             : reached[i - 1] && MatchesName(part, path[i - 1]);
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace

void IgnoreRules::Add(std::string_view text, size_t depth) {
  for (const std::string& whole : Split(text, '\n')) {
    std::string_view line = whole;
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#')) continue;
    Rule rule{.depth = depth, .negated = ConsumePrefix(line, "!")};
    rule.folders_only = line.ends_with('/');
    if (rule.folders_only) line.remove_suffix(1);
    rule.anchored = Contains(line, "/");
    ConsumePrefix(line, "/");
    rule.parts = Split(line, '/');
    rules_.push_back(std::move(rule));
  }
}

std::optional<bool> IgnoreRules::Ignores(const Strings& path, bool is_folder) const {
  for (const Rule& rule : std::views::reverse(rules_)) {
    if (rule.folders_only && !is_folder) continue;
    const std::span<const std::string> below = std::span(path).subspan(rule.depth);
    const std::string& first = rule.parts.front();
    if (first != "**" && !MatchesName(first, rule.anchored ? below.front() : below.back()))
      continue;
    if (!rule.anchored || MatchesPath(rule.parts, below)) return !rule.negated;
  }
  return std::nullopt;
}

}  // namespace shunter::launcher
