#pragma once

#include <filesystem>
#include <string>

#include "base/crypto.h"
#include "base/file.h"
#include "fuzz/targets.h"

namespace shunter::fuzz {

template <typename T>
T Needed(StatusOr<T> result) {
  Require(result.ok(), "there is no error: " + MessageOf(result.status()));
  return *std::move(result);
}

class Scratch {
 public:
  Scratch() { Require(MakeFolders(path_).ok(), "TMPDIR can be written"); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { LogIfError(RemoveTree(path_)); }

  std::string operator/(std::string_view name) const { return Format("{}/{}", path_, name); }
  // Returns its path.
  std::string Write(std::string_view name, std::string_view bytes) const {
    Require(WriteFile(*this / name, bytes).ok(), "TMPDIR has room");
    return *this / name;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / ("shunter-fuzz-" + RandomHex(8));
};

}  // namespace shunter::fuzz
