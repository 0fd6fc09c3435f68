#pragma once

#include <string>

#include "api/spec/any_job.h"
#include "client/launcher/inputs.h"

// What a job remembers of the code that it was submitted with.
namespace shunter::launcher {

// Labels the job with the commit of the repository around `folder`, and whether its tree is dirty.
void RecordRevision(const std::string& folder, spec::AnyJob& job, Inputs& inputs);

// For a job that runs in a folder of the user's: records the revision, and gives a search a
// snapshot of the code there. It does nothing to any other job.
Status RecordWorkingFolder(spec::AnyJob& job, Inputs& inputs);

}  // namespace shunter::launcher
