#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.h"

// A job can put a symbolic link, a pipe or a device where this process expects a file, and so have
// it read or write what the job itself cannot. Behind a fence, the functions of base/file.h that
// open, list, make and remove, and ShortPath, follow no link out and open only files and folders.
// A fence stands until the process ends. Thread-safe.
namespace shunter {

enum class Links : uint8_t {
  kNone,
  // Those that stay behind the same fence, though no file is written through one.
  kInside,
};

// Paths are matched by their text. The path of the folder itself may hold any link.
void Fence(const std::string& folder, Links links = Links::kNone);
// Gives each folder in `parent`, now or later, a fence of its own.
void FenceEachIn(const std::string& parent, Links links = Links::kNone);

// As open(), with errno set if the descriptor is not open. What is refused counts as missing.
// Nothing if `path` is behind no fence.
std::optional<Fd> OpenBehindFence(const std::string& path, int flags, mode_t mode = 0);

}  // namespace shunter
