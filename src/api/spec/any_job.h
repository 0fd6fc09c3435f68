#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/spec/job_shape.h"
#include "google/cloud/aiplatform/v1/hyperparameter_tuning_job.pb.h"
#include "google/cloud/aiplatform/v1/nas_job.pb.h"

namespace shunter::spec {

inline constexpr std::string_view kCustomJobs = "customJobs";
inline constexpr std::string_view kTuningJobs = "hyperparameterTuningJobs";
inline constexpr std::string_view kNasJobs = "nasJobs";
// On a trial's custom job, the id of its tuning or NAS job.
inline constexpr std::string_view kTuningJobLabel = "shunter_tuning_job";
// On a tuning job, the seed of its search. Without it the job's id is.
inline constexpr std::string_view kSeedLabel = "shunter_seed";

// On a job that was sent to Google, the mark by which it is found if the answer is lost.
inline constexpr std::string_view kSubmissionLabel = "shunter_submission";

// The name of the token that a job was submitted with. Only the service sets it.
inline constexpr std::string_view kSubmitterLabel = "shunter_submitter";

// A job of any kind, so that what they share is handled once.
struct AnyJob {
  static AnyJob Of(vertex::HyperparameterTuningJob job);
  static AnyJob Of(vertex::NasJob job);

  std::string_view Collection() const;
  std::string_view SpecField() const;
  // That of `common`, and then a second stage's.
  std::vector<vertex::CustomJobSpec*> Specs();
  // For a job that has `tuning`, and one that has `nas`.
  vertex::HyperparameterTuningJob AsTuningJob() const;
  vertex::NasJob AsNasJob() const;
  // The resource as the API has it.
  std::string ToJson(bool indented = false) const;

  // Of a tuning job: its name, state, times and labels, with `trialJobSpec` as `jobSpec`. These
  // prevail over their copies in `tuning`.
  vertex::CustomJob common;
  std::optional<vertex::HyperparameterTuningJob> tuning;
  // A NAS job has `tuning` too, which shows its search as a study with no parameters. Its counts,
  // reward and algorithm prevail over their copies here.
  std::optional<vertex::NasJob> nas;
};

bool IsTuningJobName(std::string_view name);
bool IsNasJobName(std::string_view name);
// Whether it names a tuning job or a NAS job.
bool HasTrials(std::string_view name);

}  // namespace shunter::spec
