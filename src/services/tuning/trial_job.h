#pragma once

#include "api/spec/any_job.h"

namespace shunter::tuning {

// A tuning job's only stage, or one of a NAS job's two.
enum class StageKind : uint8_t { kTuning, kSearch, kTrain };

// Its id, or `train-ID` in a second stage: how logs and messages name it.
std::string TrialLabel(StageKind kind, const vertex::Trial& trial);

// The custom job that runs a trial: the job's trialJobSpec, with an output folder of its own. Each
// parameter goes where the spec refers to it, or else after the arguments.
vertex::CustomJob JobOfTrial(const vertex::HyperparameterTuningJob& job, StageKind kind,
                             const vertex::Trial& trial);

// Why no file could be made in `folder`, which need not exist yet; or "".
std::string WhyNotWritable(std::string folder);

}  // namespace shunter::tuning
