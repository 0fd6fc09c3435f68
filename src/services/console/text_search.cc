#include "services/console/text_search.h"

#include <re2/re2.h>

namespace shunter::console {

StatusOr<TextSearch> TextSearch::For(const std::string& wanted) {
  constexpr size_t kLongestSearch = 2000;
  TextSearch search;
  if (wanted.empty()) return search;
  if (!IsUtf8(wanted) || CountCodePoints(wanted) > kLongestSearch)
    return InvalidArgument("Search for a text of at most {} characters.", kLongestSearch);
  RE2::Options options;
  options.set_literal(true);
  options.set_case_sensitive(false);
  search.pattern_ = std::make_shared<RE2>(wanted, options);
  return search;
}

bool TextSearch::IsIn(std::string_view text) const {
  return IsEmpty() || RE2::PartialMatch(text, *pattern_);
}

}  // namespace shunter::console
