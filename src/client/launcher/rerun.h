#pragma once

#include "api/spec/any_job.h"

// Turns a job that has run into one that runs again.
namespace shunter::launcher {

// The copy starts from nothing. If shunter or a recipe chose the job's output folder, or the job is
// a trial, the copy gets a new one, in its arguments and variables too.
void StartAfresh(spec::AnyJob& job);

// The copy keeps the output folder, and its replicas find the working files of the job's.
void CarryOn(spec::AnyJob& job);

// For a job file. Each run of one whose output folder shunter chose gets a new folder.
void RenewGeneratedOutput(spec::AnyJob& job);

}  // namespace shunter::launcher
