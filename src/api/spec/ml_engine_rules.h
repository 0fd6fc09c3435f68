#pragma once

#include <string>

#include "api/spec/any_job.h"

// A legacy job runs as a Vertex job with one more variable, which asks for ML Engine's rules. So a
// copy of the job, or an export, keeps to them.
namespace shunter::spec {

// In a pool's `env`, what TF_CONFIG calls the primary: `master` or `chief`.
inline constexpr std::string_view kMlEngineVariable = "SHUNTER_ML_ENGINE";
inline constexpr std::string_view kJobDirFlag = "--job-dir";

// That variable's value, or "" for a job under Vertex's rules.
std::string LegacyPrimaryOf(const vertex::CustomJobSpec& spec);

// The last argument, if the pool is under those rules and its arguments end in `--job-dir DIR`.
std::string JobDirOf(const vertex::WorkerPoolSpec& pool);

// The folder of one trial below a job's.
std::string TrialFolder(std::string_view folder, std::string_view trial_id);

// Makes the job as like itself as Vertex's rules allow. Returns a sentence for each difference.
Strings DropMlEngineRules(AnyJob& job);

}  // namespace shunter::spec
