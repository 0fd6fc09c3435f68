#pragma once

#include <string>

#include "node/gang.h"
#include "services/jobs/machine.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {

// Gives the gang's workers what they need to all-reduce, and adds the job's reducers after them.
// `folder` holds the reducer and its library.
void AddReduction(const vertex::CustomJob& job, const Machine& machine, const std::string& folder,
                  const std::string& secret, node::Gang& gang);

}  // namespace shunter::jobs
