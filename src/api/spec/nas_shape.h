#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/spec/study_shape.h"
#include "google/cloud/aiplatform/v1/nas_job.pb.h"

// Plain facts about a NAS job, and its trials in a tuning job's terms and back.
namespace shunter::spec {

using NasAlgorithm = vertex::NasJobSpec::MultiTrialAlgorithmSpec;

inline constexpr std::string_view kNasAlgorithmField = "nasJobSpec.multiTrialAlgorithmSpec";
inline constexpr std::string_view kSearchSpecField =
    "nasJobSpec.multiTrialAlgorithmSpec.searchTrialSpec.searchTrialJobSpec";
inline constexpr std::string_view kTrainSpecField =
    "nasJobSpec.multiTrialAlgorithmSpec.trainTrialSpec.trainTrialJobSpec";

// In the `env` of the search trials' primary: `METRIC=MOST,...`. The API has no field for it.
inline constexpr std::string_view kLimitsVariable = "SHUNTER_NAS_LIMITS";
// These make a job whose trials train the listed trials of an earlier one again.
inline constexpr std::string_view kRetrainFolderFlag = "--retrain_search_job_dir";
inline constexpr std::string_view kRetrainTrialsFlag = "--retrain_search_job_trials";

const NasAlgorithm& AlgorithmOf(const vertex::NasJob& job);
NasAlgorithm& MutableAlgorithmOf(vertex::NasJob& job);

// Each limit as a safety metric. The error is a predicate.
StatusOr<std::vector<MetricSpec>> LimitsOf(const vertex::CustomJobSpec& spec);
// The reward and the limits. It has no parameters, since the space is not a study's.
vertex::StudySpec StudyOf(const vertex::NasJob& job);
// The last value that the primary's arguments give `flag`, or "".
std::string FlagOf(const vertex::CustomJobSpec& spec, std::string_view flag);

vertex::NasTrial NasTrialOf(const vertex::Trial& trial);
vertex::Trial TrialOf(const vertex::NasTrial& trial);
// `trained` is its second stage, or null.
vertex::NasTrialDetail DetailOf(const std::string& job_name, const vertex::Trial& trial,
                                const vertex::Trial* trained);
// The indexes of those that succeeded: first those within the limits, and then by their rewards.
std::vector<size_t> BestFirst(const vertex::StudySpec& study,
                              const std::vector<vertex::Trial>& trials);
bool IsWithinLimits(const vertex::StudySpec& study, const vertex::Measurement& measurement);

}  // namespace shunter::spec
