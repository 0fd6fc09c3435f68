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
// The name of the token that a job was cancelled with. Only the service sets it.
inline constexpr std::string_view kCancellerLabel = "shunter_cancelled_by";

// The API requires a machine type, so the launcher fills one in for a user who names none. It then
// gives the job this label, by which the service knows that the machine's memory is no limit.
inline constexpr std::string_view kAnyMachineLabel = "shunter_any_machine";

// A job of any kind, so that what they share is handled once.
struct AnyJob {
  static AnyJob Of(vertex::CustomJob job) { return {.common = std::move(job)}; }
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

  // What every kind has: its name, state, times and labels, and its work as `job_spec`.
  vertex::CustomJob common;
  // Only what a search adds to that: its study, its counts and its trials. A NAS job's search is a
  // study with no parameters.
  std::optional<vertex::HyperparameterTuningJob> tuning;
  // Only what a NAS job adds to those two: its space, its second stage and its output.
  std::optional<vertex::NasJob> nas;
};

bool IsTuningJobName(std::string_view name);
bool IsNasJobName(std::string_view name);
// Whether it names a tuning job or a NAS job.
bool HasTrials(std::string_view name);

}  // namespace shunter::spec
