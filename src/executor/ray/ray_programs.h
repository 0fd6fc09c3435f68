#pragma once

#include <string>

#include "base/status.h"
#include "executor/ray/ray_folder.h"

// The two Python programs that shunter carries for Ray, which has no other interface.
namespace shunter::executor {

// The Python of the `ray` on PATH. The error says how to install one.
StatusOr<std::string> PythonOfRay();

// Each writes its program to `folder`, and returns the words that run it.
StatusOr<Strings> RayNodeCommand(const RayFolder& folder);
StatusOr<Strings> RayDriverCommand(const RayFolder& folder);

// "Ray 2.61.0 on Python 3.11". All machines of a cluster must have the same.
StatusOr<std::string> RayVersion();

}  // namespace shunter::executor
