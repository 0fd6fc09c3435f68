#include "client/launcher/embedded_files.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_launcher_files_begin[], embedded_launcher_files_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::launcher {
namespace {

// The build joins the files, each after a line that holds this and its name.
constexpr std::string_view kMark = "\f";

std::map<std::string_view, std::string_view> Files() {
  std::map<std::string_view, std::string_view> files;
  const std::string_view all(embedded_launcher_files_begin, embedded_launcher_files_end);
  for (std::string_view rest = Cut(all, kMark).second; !rest.empty();) {
    const auto [file, others] = Cut(rest, kMark);
    files.insert(Cut(file, "\n"));
    rest = others;
  }
  return files;
}

}  // namespace

std::string_view EmbeddedFile(std::string_view name) { return Files()[name]; }

Strings EmbeddedFileNames() {
  Strings names;
  for (const auto& [name, content] : Files()) names.emplace_back(name);
  return names;
}

}  // namespace shunter::launcher
