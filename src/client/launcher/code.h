#pragma once

#include <string>

#include "client/launcher/member.h"
#include "client/launcher/requirements.h"

namespace shunter::launcher {

// What the user said of their code.
struct CodeOptions {
  // A script or a folder.
  std::string path;
  std::string module;
  // Each is a file, which takes the place of the folder's own, or a list of specifiers.
  Strings requirements;
  Strings extra_folders;
  Strings extra_packages;
};

// The code, found and sorted out, whether it goes into packages or an image.
struct Code {
  static StatusOr<Code> Find(const CodeOptions& options, Strings& warnings);

  // Absolute.
  std::string folder;
  // What `python3 -m` is to run. Empty if nothing says, and `why_no_module` then tells.
  std::string module;
  Status why_no_module;
  // pip can build the folder by the folder's own rules.
  bool is_package = false;
  // By their paths from the place where the module is run.
  Members files;
  Members extra_files;
  // With the extra packages among its local ones.
  Requirements requirements;
};

// By its name alone: a script, or a folder that exists.
bool IsCode(const std::string& path);

}  // namespace shunter::launcher
