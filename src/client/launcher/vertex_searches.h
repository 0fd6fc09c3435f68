#pragma once

#include "api/spec/any_job.h"
#include "client/launcher/inputs.h"

namespace shunter::launcher {

// Refuses a search that relies on what only shunter's service does, since at Google its trials
// would be billed and give no result. Where that cannot be told, it adds a warning to `inputs`.
Status CheckSearchForVertex(const spec::AnyJob& job, Inputs& inputs);

}  // namespace shunter::launcher
