#include "api/spec/nas_shape.h"

#include <algorithm>
#include <cmath>

#include "api/spec/dna_spec.h"

namespace shunter::spec {
namespace {

// The two messages give these fields the same names, and their states the same numbers.
template <typename To>
To Converted(const auto& from) {
  To to;
  to.set_id(from.id());
  to.set_state(static_cast<To::State>(from.state()));
  if (from.has_final_measurement()) *to.mutable_final_measurement() = from.final_measurement();
  if (from.has_start_time()) *to.mutable_start_time() = from.start_time();
  if (from.has_end_time()) *to.mutable_end_time() = from.end_time();
  return to;
}

}  // namespace

const NasAlgorithm& AlgorithmOf(const vertex::NasJob& job) {
  return job.nas_job_spec().multi_trial_algorithm_spec();
}

NasAlgorithm& MutableAlgorithmOf(vertex::NasJob& job) {
  return *job.mutable_nas_job_spec()->mutable_multi_trial_algorithm_spec();
}

StatusOr<std::vector<MetricSpec>> LimitsOf(const vertex::CustomJobSpec& spec) {
  constexpr size_t kMaxLimits = 4;
  std::vector<MetricSpec> limits;
  const std::string text = spec.worker_pool_specs().empty()
                               ? ""
                               : VariableOf(spec.worker_pool_specs(0), kLimitsVariable);
  if (text.empty()) return limits;
  for (const std::string& item : Split(text, ',')) {
    std::string_view name = Trim(Cut(item, "=").first);
    if (name.ends_with('<')) name = Trim(name.substr(0, name.size() - 1));
    const double most = ParseDouble(Trim(Cut(item, "=").second)).value_or(NAN);
    if (name.empty() || name.ends_with('>') || !std::isfinite(most)) {
      return InvalidArgument("has the limit {}. Write METRIC=MOST, as in model_flops=3e8.",
                             Quoted(item));
    }
    if (std::ranges::count(limits, name, &MetricSpec::metric_id) > 0)
      return InvalidArgument("limits {} twice. Keep one.", Quoted(name));
    if (limits.size() == kMaxLimits) return InvalidArgument("has over {} limits.", kMaxLimits);
    MetricSpec& limit = limits.emplace_back();
    limit.set_metric_id(std::string(name));
    limit.set_goal(MetricSpec::MINIMIZE);
    limit.mutable_safety_config()->set_safety_threshold(most);
  }
  return limits;
}

vertex::StudySpec StudyOf(const vertex::NasJob& job) {
  const NasAlgorithm& algorithm = AlgorithmOf(job);
  vertex::StudySpec study;
  if (algorithm.multi_trial_algorithm() == NasAlgorithm::GRID_SEARCH)
    study.set_algorithm(vertex::StudySpec::GRID_SEARCH);
  MetricSpec& reward = *study.add_metrics();
  reward.set_metric_id(algorithm.metric().metric_id());
  reward.set_goal(static_cast<MetricSpec::GoalType>(algorithm.metric().goal()));
  for (const MetricSpec& limit : LimitsOf(algorithm.search_trial_spec().search_trial_job_spec())
                                     .value_or(std::vector<MetricSpec>()))
    *study.add_metrics() = limit;
  return study;
}

std::string FlagOf(const vertex::CustomJobSpec& spec, std::string_view flag) {
  if (spec.worker_pool_specs().empty()) return "";
  const auto& words = ArgsOf(spec.worker_pool_specs(0));
  std::string value;
  for (int i = 0; i < words.size(); ++i) {
    if (words[i] == flag && i + 1 < words.size()) {
      value = words[i + 1];
    } else if (const auto [name, rest] = Cut(words[i], "="); name == flag) {
      value = rest;
    }
  }
  return value;
}

vertex::NasTrial NasTrialOf(const vertex::Trial& trial) {
  return Converted<vertex::NasTrial>(trial);
}

vertex::Trial TrialOf(const vertex::NasTrial& trial) { return Converted<vertex::Trial>(trial); }

vertex::NasTrialDetail DetailOf(const std::string& job_name, const vertex::Trial& trial,
                                const vertex::Trial* trained) {
  vertex::NasTrialDetail detail;
  detail.set_name(Format("{}/nasTrialDetails/{}", job_name, trial.id()));
  detail.set_parameters(NasParamsOf(trial.parameters()));
  *detail.mutable_search_trial() = NasTrialOf(trial);
  if (trained != nullptr) *detail.mutable_train_trial() = NasTrialOf(*trained);
  return detail;
}

bool IsWithinLimits(const vertex::StudySpec& study, const vertex::Measurement& measurement) {
  return std::ranges::all_of(study.metrics(), [&](const MetricSpec& metric) {
    return !metric.has_safety_config() ||
           ValueOf(measurement, metric.metric_id()).value_or(HUGE_VAL) <=
               metric.safety_config().safety_threshold();
  });
}

std::vector<size_t> BestFirst(const vertex::StudySpec& study,
                              const std::vector<vertex::Trial>& trials) {
  const MetricSpec& reward = study.metrics(0);
  std::vector<std::tuple<bool, double, size_t>> ranked;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (trials[i].state() != vertex::Trial::SUCCEEDED) continue;
    const vertex::Measurement& result = trials[i].final_measurement();
    const double loss = Oriented(reward, ValueOf(result, reward.metric_id()).value_or(NAN));
    ranked.emplace_back(!IsWithinLimits(study, result), std::isnan(loss) ? HUGE_VAL : loss, i);
  }
  std::ranges::sort(ranked);
  std::vector<size_t> indexes;
  indexes.reserve(ranked.size());
  for (const auto& entry : ranked) indexes.push_back(std::get<size_t>(entry));
  return indexes;
}

}  // namespace shunter::spec
