#include "reduce/client/blame.h"

#include <algorithm>

namespace shunter::reduce {

std::string Listed(Strings names) {
  constexpr size_t kMaxNamed = 8;
  if (const size_t count = names.size(); count > kMaxNamed) {
    names.resize(kMaxNamed);
    names.back() = Format("{} more", count - kMaxNamed + 1);
  }
  if (names.size() < 2) return Join(names, "");
  const std::string last = names.back();
  names.pop_back();
  return Format("{} and {}", Join(names, ", "), last);
}

std::string RanksNamed(const std::vector<uint32_t>& ranks) {
  Strings numbers;
  for (const uint32_t rank : ranks) numbers.push_back(std::to_string(rank));
  return Format("{} {}", ranks.size() == 1 ? "rank" : "ranks", Listed(numbers));
}

std::string Disagreement(const std::map<uint32_t, std::string>& by_rank) {
  std::map<std::string, std::vector<uint32_t>> by_view;
  for (const auto& [rank, view] : by_rank) by_view[view].push_back(rank);
  if (by_view.size() < 2) return "";
  std::vector<std::pair<std::string, std::vector<uint32_t>>> camps(by_view.begin(), by_view.end());
  std::ranges::sort(camps, {},
                    [](const auto& camp) { return std::pair(camp.second.size(), camp.second[0]); });
  Strings parts;
  for (const auto& [view, ranks] : camps)
    parts.push_back(
        Format("{} {} {}", RanksNamed(ranks), ranks.size() == 1 ? "has" : "have", view));
  return Join(parts, "; ");
}

std::string GarbledBy(const Strings& names) {
  return Format("The answer from {} was not the sum that was asked for.", Listed(names));
}

}  // namespace shunter::reduce
