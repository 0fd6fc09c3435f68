#pragma once

#include <string>

#include "base/status.h"

namespace shunter::launcher {

// What pip's requirements files say, in the forms that a job can carry.
struct Requirements {
  // A file, with those that it includes.
  Status AddFile(const std::string& path, Strings& warnings);
  // Specifiers with commas between them, as in `torch>=2,<3,tqdm`.
  Status AddList(std::string_view list);
  void Remove(std::string_view name);

  // As a package's metadata has them.
  Strings specifiers;
  // pip's options, as the variables that stand for them.
  StringMap variables;
  // Archives and folders on this machine.
  Strings local_packages;
};

// What a folder's pyproject.toml says.
struct ProjectFile {
  static StatusOr<ProjectFile> Read(const std::string& folder);

  // pip can build the folder. Many have the file only for their tools, or to list what they need.
  bool is_package = false;
  Strings dependencies;
};

}  // namespace shunter::launcher
