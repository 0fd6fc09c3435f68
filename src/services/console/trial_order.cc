#include "services/console/trial_order.h"

#include <cmath>

#include "api/spec/any_job.h"
#include "api/spec/nas_shape.h"
#include "api/spec/study_shape.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"

namespace shunter::console {
namespace {

enum class Standing : uint8_t { kBest, kUnderWay, kResult, kOverLimit, kNoResult };

// The lower comes first.
std::pair<Standing, double> InterestOf(const vertex::StudySpec& study, const vertex::Trial& trial) {
  if (!spec::HasEnded(trial.state())) return {Standing::kUnderWay, 0};
  const auto objective = std::ranges::find_if_not(
      study.metrics(), [](const auto& metric) { return metric.has_safety_config(); });
  if (trial.state() != vertex::Trial::SUCCEEDED || objective == study.metrics().end())
    return {Standing::kNoResult, 0};
  const double value =
      spec::ValueOf(trial.final_measurement(), objective->metric_id()).value_or(NAN);
  if (std::isnan(value)) return {Standing::kNoResult, 0};
  const bool is_within = spec::IsWithinLimits(study, trial.final_measurement());
  return {is_within ? Standing::kResult : Standing::kOverLimit, spec::Oriented(*objective, value)};
}

}  // namespace

StatusOr<Strings> TrialsByInterest(const Parts& parts, const std::string& job_name) {
  return parts.store->ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<Strings> {
    ASSIGN_OR_RETURN(const spec::AnyJob job, tuning::GetBareJob(snapshot, job_name));
    ASSIGN_OR_RETURN(const auto trials, snapshot.All<vertex::Trial>(studies::TrialsOf(job_name)));
    const vertex::StudySpec study = job.AsTuningJob().study_spec();
    std::vector<std::pair<std::pair<Standing, double>, size_t>> order;
    order.reserve(trials.size());
    for (const vertex::Trial& trial : trials)
      order.emplace_back(InterestOf(study, trial), order.size());
    for (const size_t index : spec::OptimalOf(study, trials))
      order[index].first.first = Standing::kBest;
    std::ranges::sort(order);
    Strings ids;
    for (const auto& [interest, index] : order) ids.push_back(trials[index].id());
    return ids;
  });
}

}  // namespace shunter::console
