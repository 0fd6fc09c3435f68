#include "api/pipeline/names.h"

namespace shunter::pipeline {

std::string Suggest(std::string_view word, const Strings& names) {
  constexpr size_t kMaxListed = 12;
  if (const std::optional<std::string> nearest = Nearest(word, names))
    return Format("Did you mean {}?", Quoted(*nearest));
  if (names.empty()) return "There are none.";
  if (names.size() > kMaxListed) return "Check its spelling.";
  return Format("Use {}.", JoinAlternatives(names));
}

}  // namespace shunter::pipeline
