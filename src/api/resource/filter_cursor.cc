#include "api/resource/filter_cursor.h"

#include <algorithm>

namespace shunter::resource {

bool FilterCursor::AtEnd() {
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (comment_mark.empty() || !rest.starts_with(comment_mark)) return rest.empty();
    rest = Cut(rest, "\n").second;
  }
}

bool FilterCursor::Take(std::string_view symbol) { return !AtEnd() && ConsumePrefix(rest, symbol); }

Status FilterCursor::Expected(std::string_view what) const {
  return InvalidArgument("Cannot read the filter {} at character {}: expected {}.", Quoted(text),
                         CountCodePoints(text.substr(0, text.size() - rest.size())) + 1, what);
}

Status CheckFilterDepth(int depth) {
  constexpr int kDeepest = 32;
  if (depth <= kDeepest) return OkStatus();
  return InvalidArgument("The filter is nested more than {} deep.", kDeepest);
}

}  // namespace shunter::resource
