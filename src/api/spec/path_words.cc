#include "api/spec/path_words.h"

#include "base/file.h"

namespace shunter::spec {

std::string MountedPath(std::string_view uri) {
  ConsumePrefix(uri, "gs://");
  return Format("/gcs/{}", uri);
}

std::string WithPathsReplaced(
    std::string_view word,
    const std::function<std::optional<std::string>(const std::string&)>& replacement) {
  constexpr std::string_view kBetween = " \t\n=,;'\"[](){}<>|@";
  const auto replaced = [&](std::string_view piece) -> std::optional<std::string> {
    return piece.empty() ? std::nullopt : replacement(std::string(piece));
  };
  // First those that may hold a space or a comma of their own.
  for (const size_t start : {size_t{0}, word.find('=') + 1}) {
    const std::string_view rest = word.substr(start);
    if (rest.find_first_of(kBetween) != std::string_view::npos && !Exists(std::string(rest)))
      continue;
    if (const auto other = replaced(rest)) return Format("{}{}", word.substr(0, start), *other);
  }
  std::string result;
  while (!word.empty()) {
    const std::string_view piece = word.substr(0, word.find_first_of(kBetween));
    result += replaced(piece).value_or(std::string(piece));
    result += word.substr(piece.size(), 1);
    word.remove_prefix(std::min(word.size(), piece.size() + 1));
  }
  return result;
}

}  // namespace shunter::spec
