#pragma once

#include <string>
#include <vector>

#include <functional>
#include "base/clock.h"
#include "base/status.h"

namespace shunter::launcher {

// One file of a package, or one that is uploaded as it is.
struct Member {
  static StatusOr<Member> OfFile(std::string name, std::string path);

  std::string name;
  // The file that it comes from, or "" if it is all in `text`.
  std::string path;
  std::string text;
  bool executable = false;
  // Of the file, when it was first seen.
  int64_t size = 0;
  int64_t inode = 0;
  Nanos modified = 0;
  Nanos changed = 0;
};
using Members = std::vector<Member>;

int64_t SizeOf(const Members& members);

// How many threads read and pack at once.
size_t WorkerCount();

// ABORTED if its file has changed since it was first seen, and so since its digest was taken.
Status ReadMember(const Member& member, const std::function<Status(std::string_view)>& take);

// "12 kB", "3.4 MB".
std::string SizeText(int64_t bytes);

// A file that people write, as UTF-8 with LF line ends whichever editor saved it.
StatusOr<std::string> ReadText(const std::string& path, size_t limit = size_t{1} << 20U);

}  // namespace shunter::launcher
