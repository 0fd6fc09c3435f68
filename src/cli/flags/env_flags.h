#pragma once

#include "api/spec/job_file.h"

namespace shunter::cli {

// The variables that `--env-file`, `--secret` and then `--env` set, in order, each as the job is to
// hold it. Credentials from a file or from the shell go to `secrets`, and the job refers to them.
StatusOr<std::vector<vertex::EnvVar>> VariablesOfFlags(const Strings& files,
                                                       const Strings& secret_names,
                                                       const Strings& env, StringMap& secrets);

}  // namespace shunter::cli
