#pragma once

#include <string>

#include "base/status.h"
#include "node/gang.h"
#include "node/python/python_environment.h"

// The Python of a pipeline's task that runs on a machine's own software.
namespace shunter::node {

// Wraps `command` in a call of the supervisor program that comes back to the function below.
Strings InTaskPython(const std::string& program, const PackageFolders& folders,
                     const PythonSetup& setup, const Strings& command);

// Replaces this process with the wrapped command, in an environment that is made once for all tasks
// with the same packages, and that the command cannot change for others.
Status ExecInTaskPython(const Strings& arguments);

}  // namespace shunter::node
