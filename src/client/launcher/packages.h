#pragma once

#include <string>

#include "api/spec/job_shape.h"
#include "client/launcher/code.h"
#include "client/launcher/inputs.h"

// Code as the source packages that a job's `packageUris` name.
namespace shunter::launcher {

// A package that shunter writes itself, which installs with no build tools and no network.
struct GeneratedPackage {
  std::string name;
  std::string version = "0";
  std::string python_versions;
  Strings specifiers;
  // By their paths below site-packages.
  Members files;
};
// Returns its URI.
StatusOr<std::string> AddGenerated(GeneratedPackage package, std::string label, Inputs& inputs);
// One of the launcher's embedded files, under its own name.
Member Embedded(const char* name);

// Returns their URIs, in the order in which they are to be installed.
StatusOr<Strings> AddPackages(Code code, Inputs& inputs);

// The pins, and the Python program that installs them.
Members LockFiles(const Requirements& requirements);

// A package of files that are laid out in the job's working folder. It has the code that does so,
// and that keeps the folder on Vertex.
StatusOr<std::string> AddLooseFiles(Members files, const std::string& label, Inputs& inputs);

// A folder as the Python package `name`, which needs what the folder's requirements.txt lists.
// Those in `provided` are left out of that.
StatusOr<Strings> AddFolderAs(const std::string& folder, const std::string& name,
                              const Strings& provided, Inputs& inputs);

// The distribution `name` as this machine's python3 has it: the checkout, if it is installed from
// one, and otherwise a package that requires the same version.
StatusOr<std::string> AddInstalled(const std::string& name, Inputs& inputs);

// Adds `more` after the pool's own arguments.
void AppendArguments(const Strings& more, vertex::WorkerPoolSpec& pool);

// Makes a pool run a module of these packages, with `more` after its own arguments. A pool that
// names no image gets `image`.
void RunPackages(const Strings& uris, const std::string& module, const Strings& more,
                 const std::string& image, vertex::WorkerPoolSpec& pool);

// Vertex installs packages only in its prebuilt images. This gives a pool on another image a
// command that installs `specifiers` and then its packages, and runs its module.
void InstallByCommand(const Strings& specifiers, vertex::WorkerPoolSpec& pool);

}  // namespace shunter::launcher
