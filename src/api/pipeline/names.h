#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace shunter::pipeline {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

template <typename T>
Strings NamesOf(const ByName<T>& map) {
  Strings names;
  for (const auto& entry : map) names.push_back(entry.first);
  return names;
}

// A sentence for an error about `word`: the name that it may be a misspelling of, or the choices.
std::string Suggest(std::string_view word, const Strings& names);

// Suggests only for the first mistakes, since each suggestion reads all of the names.
class Suggester {
 public:
  template <typename T>
  std::string For(std::string_view word, const ByName<T>& map) {
    return --left_ >= 0 ? Suggest(word, NamesOf(map)) : "Check its spelling.";
  }

 private:
  int left_ = 20;
};

// Whether the compiler made up this input to pass a value on into a branch, a loop or a string.
inline bool IsPassedOn(std::string_view input) {
  return input.starts_with("pipelinechannel--") || input.starts_with("pipelineparam--");
}

}  // namespace shunter::pipeline
