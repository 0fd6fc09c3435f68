#pragma once

#include "api/spec/any_job.h"
#include "proto/ml_engine.pb.h"
#include "proto/records.pb.h"

namespace shunter::legacy {

// Gives a stored job the state, times and trials of the Vertex job that does its work, and clears
// the fields that are never sent. `run` is that of a tuning job.
void ShowProgress(const spec::AnyJob& backing, const StudyRun& run, ml::Job& job);

}  // namespace shunter::legacy
