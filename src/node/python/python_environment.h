#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "node/python/virtual_environment.h"

// Runs a replica's command in a Python environment that is made for it. That happens inside the
// replica, so the output of pip is in its log and a stop ends pip too.
namespace shunter::node {

// A file in an environment's folder, written under the folder's lock by each replica that uses it.
inline constexpr std::string_view kUsedMark = "used";

// Names the build of the image that a replica runs in. Only replicas of one build share
// environments.
inline constexpr const char* kImageDigestVariable = "SHUNTER_IMAGE_DIGEST";

// Where an image's engine mounts the cache of environments a second time, read-only.
std::string ReadOnlyViewOf(const std::string& cache_folder);

struct PackageFolders {
  std::string cache;
  // For this replica alone, until its attempt ends.
  std::string scratch;
  // As in supervisor::WorkingFilesPlan.
  std::string own;
};

// Whether this process can hide its changes to the cache from others. It must have only one thread.
bool CanProtect(const PackageFolders& folders);
// Returns the environment to run in, which sees the packages of the shared `environments`, and in
// which the replica may install more for itself.
StatusOr<std::string> ForThisReplica(const MachinePython& python, const Strings& environments,
                                     const PackageFolders& folders, bool can_protect);
// Sends `pip install --user` to `folder`, unless it has a place already.
Status KeepUserInstallsIn(const std::string& folder, StringMap& variables);

// These wrap `command` in a call of the supervisor program that comes back to the two below.
Strings WithPackages(const std::string& program, const PackageFolders& folders,
                     const Strings& packages, const Strings& command);
Strings InDisposablePython(const std::string& program, const std::string& folder,
                           const Strings& command);

// Each replaces this process with the wrapped command, and so returns only on failure.
// `arguments` are those after the program's name and mode.
//
// Packages are installed once for all jobs. The command gets the job's own code in its working
// folder, and can change nothing that other jobs use.
Status ExecWithPackages(const Strings& arguments);
Status ExecInDisposablePython(const Strings& arguments);

}  // namespace shunter::node
