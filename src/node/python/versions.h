#pragma once

#include <string>

#include "node/supervisor/supervisor.h"

// Records the versions of Python and of its packages that a job runs with.
namespace shunter::node {

// The file beside the primary's log. It is a requirements file, whose first line is a comment that
// gives Python's version.
std::string VersionsFileOf(std::string_view log_file);

// Makes the primary write that file, if its command is Python or a program written in it.
void PlanVersionsFile(const std::string& program, supervisor::ReplicaPlan& plan);

// Writes the file, and then replaces this process with the wrapped command.
Status ExecAfterListingVersions(const Strings& arguments);

}  // namespace shunter::node
