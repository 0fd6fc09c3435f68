#pragma once

#include "api/spec/any_job.h"
#include "base/state_folder.h"
#include "client/launcher/inputs.h"

// What a job needs in order to run on another target than the one it was made for.
namespace shunter::launcher {

// Fits a job to Google's service. What the launcher once put in this machine's buckets for it goes
// to `inputs`, and the default local bucket becomes the staging folder.
Status FitToVertex(const StateFolder& local, spec::AnyJob& job, Inputs& inputs);
// The part of that which is about a NAS job's limits.
void WarnOfLimits(const spec::AnyJob& job, Inputs& inputs);

// It names packages or staged files.
bool HasInputs(spec::AnyJob job);

// Copies the job's packages and staged files from one target to another, under the same names.
// Returns how many were new there.
StatusOr<int> CopyInputs(spec::AnyJob job, client::StorageClient& from, client::StorageClient& to);

}  // namespace shunter::launcher
