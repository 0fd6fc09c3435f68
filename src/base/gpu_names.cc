#include "base/gpu_names.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace shunter {
namespace {

// In lower case, without those that name only the maker or the brand.
Strings WordsOfModel(std::string_view text) {
  std::string plain = ToLower(text);
  std::ranges::replace_if(plain, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  Strings words = Split(plain, ' ');
  for (const char* dropped : {"", "nvidia", "geforce", "tesla", "quadro"})
    std::erase(words, dropped);
  return words;
}

}  // namespace

std::string CardName(std::string_view text) { return Join(WordsOfModel(text), ""); }

bool IsCardName(std::string_view accelerator) {
  return !accelerator.empty() && accelerator == ToLower(accelerator);
}

bool NamesCard(std::string_view model, std::string_view card) {
  if (card.empty()) return false;
  const Strings words = WordsOfModel(model);
  for (auto first = words.begin(); first != words.end(); ++first) {
    std::string joined;
    for (auto word = first; word != words.end(); ++word) {
      joined += *word;
      // People write 4090 for rtx4090, and a6000 for rtxa6000.
      if (joined == card || joined == Format("rtx{}", card)) return true;
    }
  }
  return false;
}

}  // namespace shunter
