#pragma once

#include <span>
#include <string>
#include <vector>

#include "node/python/virtual_environment.h"

namespace shunter::node {

// Returns the folder, in `cache`, of an environment with `packages` installed. It is made unless
// one is there that the same packages, Python, image and index would give today. `base` is an
// environment whose packages it is to see before the machine's, or "". With no packages, the result
// is `base`.
StatusOr<std::string> EnsureInstalled(const MachinePython& python, const std::string& cache,
                                      const std::string& base,
                                      std::span<const std::string> packages);

// What a pipeline's task needs of an environment.
struct Requirements {
  // The arguments of each `pip install`.
  std::vector<Strings> installs;
  // As for MakeEnvironment().
  bool takes_user_installs = false;
  // The tasks of one run do not each ask the index whether a requirement has moved.
  std::string run;
};

StatusOr<std::string> EnsureInstalled(const MachinePython& python, const std::string& cache,
                                      const Requirements& requirements);

// The folders of an environment that hold the job's own code: the package that has `module`, and
// the loose files that the launcher packaged.
Strings CodeFoldersOf(const MachinePython& python, const std::string& environment,
                      std::string_view module);

}  // namespace shunter::node
