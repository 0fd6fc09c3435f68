#pragma once

#include <string_view>

#include "base/status.h"

namespace shunter::storage {

// The `matchGlob` of an object listing: `*` and `?` stop at a slash and `**` does not; `[a-z]`,
// `[!a]` and `{a,b}` are as in a shell.
class Glob {
 public:
  static StatusOr<Glob> Parse(std::string_view pattern);
  bool Matches(std::string_view name) const;

 private:
  // With the braces expanded.
  Strings alternatives_;
};

}  // namespace shunter::storage
