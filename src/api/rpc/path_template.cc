#include "api/rpc/path_template.h"

#include <algorithm>

#include "base/encoding.h"

namespace shunter::rpc {
namespace {

// Splits off a final `:verb`. A colon before the last slash is part of a name.
std::pair<std::string_view, std::string_view> SplitVerb(std::string_view path) {
  const size_t colon = path.find(':', path.rfind('/') + 1);
  if (colon == std::string_view::npos) return {path, ""};
  return {path.substr(0, colon), path.substr(colon + 1)};
}

}  // namespace

PathTemplate::PathTemplate(std::string_view text) {
  const auto [path, verb] = SplitVerb(text);
  verb_ = verb;
  std::string variable;
  for (const std::string& piece : Split(path, '/')) {
    std::string_view pattern = piece;
    const bool closes = pattern.ends_with('}');
    if (closes) pattern.remove_suffix(1);
    if (ConsumePrefix(pattern, "{")) {
      const auto [name, first] = Cut(pattern, "=");
      variable = name;
      pattern = first.empty() ? "*" : first;
    }
    segments_.push_back({.pattern = std::string(pattern), .variable = variable});
    if (closes) variable.clear();
  }
}

std::optional<StringMap> PathTemplate::Match(std::string_view path) const {
  const auto [rest, verb] = SplitVerb(path);
  if (verb != verb_) return std::nullopt;
  const Strings pieces = Split(rest, '/');
  const bool stretches = std::ranges::count(segments_, "**", &Segment::pattern) > 0;
  if (stretches ? pieces.size() < segments_.size() : pieces.size() != segments_.size()) {
    return std::nullopt;
  }

  StringMap variables;
  auto piece = pieces.begin();
  for (const auto& [pattern, variable] : segments_) {
    const size_t count = pattern == "**" ? pieces.size() - segments_.size() + 1 : 1;
    for (size_t i = 0; i < count; ++i, ++piece) {
      if (pattern.starts_with('*') ? piece->empty() : *piece != pattern) return std::nullopt;
      if (variable.empty()) continue;
      std::string& value = variables[variable];
      value += (value.empty() ? "" : "/") + PercentDecode(*piece);
    }
  }
  return variables;
}

}  // namespace shunter::rpc
