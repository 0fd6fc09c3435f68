#pragma once

#include <memory>
#include <string_view>

#include "base/status.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace shunter::storage {

// The `matchGlob` of an object listing: `*` and `?` stop at a slash and `**` does not; `[a-z]`,
// `[!a]` and `{a,b}` are as in a shell.
class Glob {
 public:
  static StatusOr<Glob> Parse(std::string_view pattern);
  bool Matches(std::string_view name) const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace shunter::storage
