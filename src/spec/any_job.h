#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "google/cloud/aiplatform/v1/hyperparameter_tuning_job.pb.h"
#include "spec/job_shape.h"

namespace shunter::spec {

inline constexpr std::string_view kCustomJobs = "customJobs";
inline constexpr std::string_view kTuningJobs = "hyperparameterTuningJobs";
// On a trial's custom job, the id of its tuning job.
inline constexpr std::string_view kTuningJobLabel = "shunter_tuning_job";
// On a tuning job, the seed of its search. Without it the job's id is.
inline constexpr std::string_view kSeedLabel = "shunter_seed";

// On a job that was sent to Google, the mark by which it is found if the answer is lost.
inline constexpr std::string_view kSubmissionLabel = "shunter_submission";

// The name of the token that a job was submitted with. Only the service sets it.
inline constexpr std::string_view kSubmitterLabel = "shunter_submitter";

// A job of either kind, so that what they share is handled once.
struct AnyJob {
  static AnyJob Of(vertex::HyperparameterTuningJob job);

  std::string_view Collection() const { return tuning ? kTuningJobs : kCustomJobs; }
  std::string_view SpecField() const { return tuning ? "trialJobSpec" : "jobSpec"; }
  // For a job that has `tuning`.
  vertex::HyperparameterTuningJob AsTuningJob() const;
  // The resource as the API has it.
  std::string ToJson(bool indented = false) const;

  // Of a tuning job: its name, state, times and labels, with `trialJobSpec` as `jobSpec`. These
  // prevail over their copies in `tuning`.
  vertex::CustomJob common;
  std::optional<vertex::HyperparameterTuningJob> tuning;
};

bool IsTuningJobName(std::string_view name);

}  // namespace shunter::spec
