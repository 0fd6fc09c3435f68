#pragma once

#include <string>

#include "client/job_client.h"

namespace shunter::cli {

// The versions that a job ran with, as a requirements file; "" if it has recorded none.
StatusOr<std::string> VersionsOf(client::JobClient& jobs, const spec::AnyJob& job);

// One line about such a file, as in "Python 3.12.3, torch 2.4.0 and 80 other packages".
std::string SummarizeVersions(std::string_view versions);

}  // namespace shunter::cli
