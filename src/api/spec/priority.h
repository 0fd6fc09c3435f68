#pragma once

#include <optional>
#include <string_view>

#include "base/text.h"

namespace shunter::spec {

// A job's place among its member's waiting jobs: the highest goes first, and without one it is 0.
inline constexpr std::string_view kPriorityLabel = "shunter_priority";
inline constexpr int kMaxPriority = 1000;

inline std::optional<int> ParsePriority(std::string_view text) {
  const std::optional<int64_t> number = ParseInt(text);
  if (!number || *number < -kMaxPriority || *number > kMaxPriority) return std::nullopt;
  return static_cast<int>(*number);
}

}  // namespace shunter::spec
