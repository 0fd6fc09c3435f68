#pragma once

#include "api/spec/any_job.h"
#include "client/launcher/inputs.h"

namespace shunter::launcher {

// A shunter service acts on what `--workers`, `--torchrun`, `--accelerator` and `--env-file` put in
// a job. Vertex does not, so this writes the same into the job's variables, packages and command.
// It refuses what Vertex cannot do.
Status CarryLaunchToVertex(spec::AnyJob& job, Inputs& inputs);

}  // namespace shunter::launcher
