#pragma once

#include <functional>
#include <string>

#include "client/launcher/member.h"

namespace shunter::launcher {

inline constexpr int64_t kLargestTree = 2'000'000'000;
inline constexpr size_t kMaxFiles = 100'000;

enum class Reach : uint8_t {
  // What git tracks, and what the ignore files of the folder and of the repository around it leave.
  kProject,
  // A folder that the user asked for by name: ignore files above it do not count.
  kNamedFolder,
  // Only the Python files directly in it.
  kScripts,
};

// Takes a file's path from the top of the folder.
using NameFilter = std::function<bool(const std::string&)>;

// The files of a folder that go into a package, by name. `warnings` hears of credentials and links
// that were left out, and of big files.
StatusOr<Members> CollectFiles(const std::string& folder, Reach reach, Strings& warnings,
                               const NameFilter& wanted = {});

}  // namespace shunter::launcher
