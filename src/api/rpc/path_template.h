#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace shunter::rpc {

// A path from an HTTP annotation, such as `/v1/{name=projects/*/jobs/*}:cancel`.
class PathTemplate {
 public:
  explicit PathTemplate(std::string_view text);

  // The variables' decoded values, or nothing if `path` does not fit.
  std::optional<StringMap> Match(std::string_view path) const;

 private:
  struct Segment {
    // A literal, `*` for any one segment, or `**` for any run of them. Only one may be `**`.
    std::string pattern;
    std::string variable;
  };

  std::vector<Segment> segments_;
  std::string verb_;
};

}  // namespace shunter::rpc
