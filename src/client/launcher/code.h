#pragma once

#include <string>

#include "client/launcher/member.h"
#include "client/launcher/project_file.h"
#include "client/launcher/requirements.h"

namespace shunter::launcher {

// What the user said of their code.
struct CodeOptions {
  // Whether any flag adds to the code or to what it needs.
  bool HasAdditions() const;

  // A script or a folder.
  std::string path;
  std::string module;
  // Each is a file, which takes the place of the folder's own, or a list of specifiers.
  Strings requirements;
  // The project's extras and dependency groups.
  Strings extras;
  Strings extra_folders;
  Strings extra_packages;
};

// The code, found and sorted out, whether it goes into packages or an image.
struct Code {
  static StatusOr<Code> Find(const CodeOptions& options, Strings& warnings);

  // The path of its script or its module on this machine, or "" if it has no such file.
  std::string ProgramFile() const;

  // Absolute.
  std::string folder;
  // What `python3 -m` is to run. Empty if nothing says, and `why_no_module` then tells.
  std::string module;
  Status why_no_module;
  // If set, the file that is run as a script in the module's place. This path and those below
  // start at `folder`, or above it if the folder itself is a Python package.
  std::string script;
  // Where the job starts, if not at the top.
  std::string start_folder;
  // The folders of the code that the user's PYTHONPATH names.
  Strings import_folders;
  ProjectFile project;
  Members files;
  Members extra_files;
  // With the extra packages among its local ones.
  Requirements requirements;
};

// By its name alone: a script, or a folder that exists.
bool IsCode(const std::string& path);

}  // namespace shunter::launcher
