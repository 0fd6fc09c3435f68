#pragma once

#include "spec/any_job.h"

namespace shunter::tuning {

// The custom job that runs a trial: the tuning job's trialJobSpec, with the parameters after the
// arguments and an output folder of its own.
vertex::CustomJob JobOfTrial(const vertex::HyperparameterTuningJob& job,
                             const vertex::Trial& trial);

}  // namespace shunter::tuning
