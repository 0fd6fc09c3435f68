#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace shunter::resource {

enum class Comparison : uint8_t {
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kHas,
};

struct FilterNode {
  enum class Kind : uint8_t { kAll, kAny, kNot, kTerm };

  Kind kind = Kind::kAll;
  std::vector<FilterNode> children;
  // A term: `path comparison value`. `name(value)` is read as `name:value`.
  Strings path;
  Comparison comparison = Comparison::kEqual;
  std::string value;
  // The second of `name(value, argument)`.
  std::optional<std::string> argument;
};

// Google's list filter language (AIP-160): terms, AND, OR, NOT or `-`, and parentheses. OR binds
// tighter than AND, and terms side by side must all hold. An empty filter is a kAll of nothing.
StatusOr<FilterNode> ParseFilter(std::string_view text);

}  // namespace shunter::resource
