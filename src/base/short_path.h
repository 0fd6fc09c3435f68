#pragma once

#include <string>

#include "base/file.h"

namespace shunter {

// System calls refuse a path of over 4,096 bytes, yet a program can make one by changing folder as
// it goes. This names the same file by a path that they take, for as long as it lives. Behind a
// fence it holds on to the folder before the last slash, so that no link can take its place.
class ShortPath {
 public:
  explicit ShortPath(std::string path);

  const std::string& Path() const { return path_; }
  const char* Get() const { return path_.c_str(); }

 private:
  Fd folder_;
  std::string path_;
};

// A path that leads to what `file` has open, in this process.
std::string PathThrough(const Fd& file);

}  // namespace shunter
