#pragma once

#include <string>

#include "api/spec/job_shape.h"
#include "client/launcher/inputs.h"

namespace shunter::launcher {

// Puts a file, or a folder's files, below `folder`, under a hash of the content: so neither another
// file of the same name nor a later job overwrites it. Returns its path in a replica.
StatusOr<std::string> Stage(const std::string& path, const std::string& folder, Inputs& inputs);

// Stages each of `paths` in the job's output folder, and rewrites the words that name it.
Status StageFor(const Strings& paths, vertex::CustomJobSpec& spec, Inputs& inputs);

}  // namespace shunter::launcher
