#pragma once

#include <string>

#include "executor/gang.h"
#include "jobs/machine.h"
#include "jobs/roster.h"

namespace shunter::jobs {

// Gives the gang's workers what they need to all-reduce, and adds the job's reducers after them.
// `folder` holds the reducer and its library.
void AddReduction(const vertex::CustomJob& job, const Machine& machine, const std::string& folder,
                  const std::string& secret, executor::Gang& gang);

}  // namespace shunter::jobs
