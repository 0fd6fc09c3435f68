#include "api/spec/study_shape.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/resource/fields.h"
#include "search/pareto.h"

namespace shunter::spec {
namespace {

using google::protobuf::Value;
using Kind = search::Parameter::Kind;

search::Scale ScaleOf(const ParameterSpec& spec) {
  switch (spec.scale_type()) {
    case ParameterSpec::UNIT_LINEAR_SCALE:
      return search::Scale::kLinear;
    case ParameterSpec::UNIT_LOG_SCALE:
      return search::Scale::kLog;
    case ParameterSpec::UNIT_REVERSE_LOG_SCALE:
      return search::Scale::kReverseLog;
    default:
      return search::Scale::kUnspecified;
  }
}

double NearestListed(const search::Parameter& parameter, double value) {
  return std::ranges::min(parameter.values, {},
                          [&](double listed) { return std::abs(listed - value); });
}

std::optional<double> IndexOfCategory(const search::Parameter& parameter, const std::string& name) {
  const auto found = std::ranges::find(parameter.categories, name);
  if (found == parameter.categories.end()) return std::nullopt;
  return found - parameter.categories.begin();
}

std::optional<double> LegalNumber(const search::Parameter& parameter, double value) {
  if (parameter.kind == Kind::kDiscrete && !parameter.values.empty()) {
    const double nearest = NearestListed(parameter, value);
    if (std::abs(nearest - value) <= kDiscreteTolerance) return nearest;
  }
  const bool in_range = !parameter.IsListed() && value >= parameter.low && value <= parameter.high;
  if (in_range && (parameter.kind == Kind::kDouble || value == std::round(value))) return value;
  return std::nullopt;
}

std::optional<double> LegalValue(const search::Parameter& parameter, const Value& value) {
  if (value.has_string_value()) return IndexOfCategory(parameter, value.string_value());
  return value.has_number_value() ? LegalNumber(parameter, value.number_value()) : std::nullopt;
}

Status OutsideError(const search::Parameter& parameter, const Value& value) {
  std::string wanted =
      Format("a {}number from {} to {}", parameter.kind == Kind::kInteger ? "whole " : "",
             NumberText(parameter.low), NumberText(parameter.high));
  if (parameter.IsListed())
    wanted = Format("one of its listed {}", parameter.categories.empty() ? "numbers" : "strings");
  return InvalidArgument("The parameter {} is {}; it must be {}.", Quoted(parameter.id),
                         value.has_number_value() ? ValueText(value) : Quoted(ValueText(value)),
                         wanted);
}

const Value* Find(const TrialParameters& parameters, const std::string& id) {
  const auto found = std::ranges::find(parameters, id, &vertex::Trial::Parameter::parameter_id);
  return found == parameters.end() ? nullptr : &found->value();
}

Status CheckAllTaken(const search::Space& space, const search::Point& point,
                     const TrialParameters& parameters) {
  if (std::ranges::count_if(point, [](const auto& value) { return value.has_value(); }) ==
      parameters.size())
    return OkStatus();
  std::set<std::string_view> active;
  for (size_t i = 0; i < space.size(); ++i) {
    if (point[i]) active.insert(space[i].id);
  }
  for (const vertex::Trial::Parameter& parameter : parameters) {
    if (active.erase(parameter.parameter_id()) > 0) continue;
    return InvalidArgument(
        "The parameter {} is given twice, is not in the study, or is not active under its "
        "parent's value.",
        Quoted(parameter.parameter_id()));
  }
  return OkStatus();
}

void Flatten(const ParameterSpec& spec, search::Parameter own, search::Space& space) {
  const size_t index = space.size();
  space.push_back(std::move(own));
  for (const auto& child : spec.conditional_parameter_specs()) {
    search::Parameter parameter = ParameterOf(child.parameter_spec());
    parameter.parent = index;
    for (const std::optional<double>& value : ConditionOf(space[index], child)) {
      if (value) parameter.parent_values.push_back(*value);
    }
    Flatten(child.parameter_spec(), std::move(parameter), space);
  }
}

}  // namespace

search::Parameter ParameterOf(const ParameterSpec& spec) {
  search::Parameter parameter{.id = spec.parameter_id(), .scale = ScaleOf(spec)};
  const auto take_range = [&](Kind kind, const auto& range) {
    parameter.kind = kind;
    parameter.low = static_cast<double>(range.min_value());
    parameter.high = static_cast<double>(range.max_value());
    if (range.has_default_value()) parameter.default_value = range.default_value();
  };
  if (spec.has_discrete_value_spec()) {
    const auto& listed = spec.discrete_value_spec();
    parameter.kind = Kind::kDiscrete;
    parameter.values.assign(listed.values().begin(), listed.values().end());
    if (listed.has_default_value() && !parameter.values.empty())
      parameter.default_value = NearestListed(parameter, listed.default_value());
  } else if (spec.has_categorical_value_spec()) {
    const auto& listed = spec.categorical_value_spec();
    parameter.kind = Kind::kCategorical;
    parameter.scale = search::Scale::kUnspecified;
    parameter.categories.assign(listed.values().begin(), listed.values().end());
    for (int i = 0; i < listed.values_size(); ++i) parameter.values.push_back(i);
    if (listed.has_default_value())
      parameter.default_value = IndexOfCategory(parameter, listed.default_value());
  } else if (spec.has_integer_value_spec()) {
    take_range(Kind::kInteger, spec.integer_value_spec());
  } else {
    take_range(Kind::kDouble, spec.double_value_spec());
  }
  return parameter;
}

std::vector<std::optional<double>> ConditionOf(
    const search::Parameter& parent, const ParameterSpec::ConditionalParameterSpec& child) {
  std::vector<std::optional<double>> values;
  for (const std::string& name : child.parent_categorical_values().values())
    values.push_back(IndexOfCategory(parent, name));
  for (const int64_t value : child.parent_int_values().values())
    values.push_back(LegalNumber(parent, static_cast<double>(value)));
  for (const double value : child.parent_discrete_values().values())
    values.push_back(LegalNumber(parent, value));
  return values;
}

search::Problem ProblemOf(const vertex::StudySpec& spec) {
  search::Problem problem{.objective_count = 0};
  for (const ParameterSpec& parameter : spec.parameters())
    Flatten(parameter, ParameterOf(parameter), problem.space);
  for (const MetricSpec& metric : spec.metrics()) {
    if (!metric.has_safety_config()) {
      ++problem.objective_count;
      continue;
    }
    problem.constraints.push_back(
        {.limit = Oriented(metric, metric.safety_config().safety_threshold()),
         .safe_share = metric.safety_config().desired_min_safe_trials_fraction()});
  }
  using Spec = vertex::StudySpec;
  if (spec.algorithm() == Spec::GRID_SEARCH) problem.algorithm = search::Algorithm::kGrid;
  if (spec.algorithm() == Spec::RANDOM_SEARCH) problem.algorithm = search::Algorithm::kRandom;
  if (spec.observation_noise() == Spec::LOW) problem.noise = search::Noise::kLow;
  if (spec.observation_noise() == Spec::HIGH) problem.noise = search::Noise::kHigh;
  return problem;
}

StatusOr<search::Point> PointOf(const search::Space& space, const TrialParameters& parameters) {
  Status status;
  int taken = 0;
  search::Point point = search::Completed(space, {}, [&](size_t i) {
    // A stored trial has them in order.
    const int next = taken++;
    const Value* value = next < parameters.size() && parameters[next].parameter_id() == space[i].id
                             ? &parameters[next].value()
                             : Find(parameters, space[i].id);
    const std::optional<double> legal =
        value == nullptr ? std::nullopt : LegalValue(space[i], *value);
    if (legal) return *legal;
    status.Update(value == nullptr
                      ? InvalidArgument("The parameter {} is missing.", Quoted(space[i].id))
                      : OutsideError(space[i], *value));
    return space[i].First();
  });
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(CheckAllTaken(space, point, parameters));
  return point;
}

TrialParameters ParametersOf(const search::Space& space, const search::Point& point) {
  TrialParameters parameters;
  for (size_t i = 0; i < space.size(); ++i) {
    const std::optional<double>& value = point[i];
    if (!value) continue;
    vertex::Trial::Parameter& parameter = *parameters.Add();
    parameter.set_parameter_id(space[i].id);
    if (space[i].kind == Kind::kCategorical) {
      parameter.mutable_value()->set_string_value(space[i].categories[static_cast<size_t>(*value)]);
    } else {
      parameter.mutable_value()->set_number_value(*value);
    }
  }
  return parameters;
}

StatusOr<search::Space> Pinned(search::Space space, const TrialParameters& parameters) {
  Status status;
  search::Point point = search::Completed(space, {}, [&](size_t i) {
    const Value* value = Find(parameters, space[i].id);
    if (value == nullptr) return space[i].First();
    space[i].pinned = LegalValue(space[i], *value);
    if (!space[i].pinned) status.Update(OutsideError(space[i], *value));
    return space[i].First();
  });
  RETURN_IF_ERROR(status);
  for (size_t i = 0; i < space.size(); ++i) {
    // A child is sure to be active only if its parent is given too.
    const std::optional<size_t> parent = space[i].parent;
    if (!space[i].pinned || (parent && !point[*parent])) point[i].reset();
  }
  RETURN_IF_ERROR(CheckAllTaken(space, point, parameters));
  return space;
}

std::vector<const MetricSpec*> MetricsOf(const vertex::StudySpec& spec) {
  std::vector<const MetricSpec*> metrics(spec.metrics().pointer_begin(),
                                         spec.metrics().pointer_end());
  std::ranges::stable_sort(metrics, {}, &MetricSpec::has_safety_config);
  return metrics;
}

double Oriented(const MetricSpec& metric, double value) {
  return metric.goal() == MetricSpec::MINIMIZE ? value : -value;
}

std::optional<double> ValueOf(const vertex::Measurement& measurement, std::string_view metric_id) {
  for (const vertex::Measurement::Metric& metric : measurement.metrics()) {
    if (metric.metric_id() == metric_id) return metric.value();
  }
  return std::nullopt;
}

bool HasEnded(vertex::Trial::State state) {
  return state == vertex::Trial::SUCCEEDED || state == vertex::Trial::INFEASIBLE;
}

search::Trial OutcomeOf(const std::vector<const MetricSpec*>& metrics, const vertex::Trial& trial) {
  if (!HasEnded(trial.state())) return {};
  search::Trial outcome{.state = search::Trial::State::kSucceeded};
  for (const MetricSpec* metric : metrics) {
    const double value = ValueOf(trial.final_measurement(), metric->metric_id()).value_or(NAN);
    if (trial.state() != vertex::Trial::SUCCEEDED || !std::isfinite(value))
      return {.state = search::Trial::State::kInfeasible};
    outcome.losses.push_back(Oriented(*metric, value));
  }
  return outcome;
}

std::vector<size_t> OptimalOf(const vertex::StudySpec& spec,
                              const std::vector<vertex::Trial>& trials) {
  const std::vector<const MetricSpec*> metrics = MetricsOf(spec);
  std::vector<search::Trial> outcomes;
  outcomes.reserve(trials.size());
  for (const vertex::Trial& trial : trials) outcomes.push_back(OutcomeOf(metrics, trial));
  return search::OptimalTrials(ProblemOf(spec), outcomes);
}

std::string NumberText(double number) {
  const bool whole = number == std::round(number) && std::abs(number) < 1e18;
  return whole ? Format("{}", static_cast<int64_t>(number)) : Format("{}", number);
}

std::string ValueText(const Value& value) {
  if (value.has_number_value()) return NumberText(value.number_value());
  return value.has_string_value() ? value.string_value() : resource::ToJson(value);
}

}  // namespace shunter::spec
