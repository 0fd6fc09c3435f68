#pragma once

#include <string_view>

#include "base/status.h"

namespace shunter::resource {

// A parser's place in a list filter or a log query.
struct FilterCursor {
  // Passes over white space and comments first, as Take() does.
  bool AtEnd();
  bool Take(std::string_view symbol);
  // The error for this place.
  Status Expected(std::string_view what) const;

  std::string_view text;
  std::string_view rest = text;
  // What begins a comment, which lasts to the end of its line. Empty if the language has none.
  std::string_view comment_mark;
};

Status CheckFilterDepth(int depth);

}  // namespace shunter::resource
