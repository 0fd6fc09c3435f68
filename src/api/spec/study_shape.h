#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/spec/job_shape.h"
#include "base/status.h"
#include "google/cloud/aiplatform/v1/study.pb.h"
#include "search/policy.h"

// A study's specification and trials, in the optimisers' terms and back. The spec has been checked.
namespace shunter::spec {

using MetricSpec = vertex::StudySpec::MetricSpec;
using ParameterSpec = vertex::StudySpec::ParameterSpec;
using TrialParameters = google::protobuf::RepeatedPtrField<vertex::Trial::Parameter>;

// Discrete values that are nearer than this are the same.
inline constexpr double kDiscreteTolerance = 1e-10;

// Without its children. It needs no check first.
search::Parameter ParameterOf(const ParameterSpec& spec);
// The parent's values under which the child is active, each as the parent has it or else nothing.
std::vector<std::optional<double>> ConditionOf(
    const search::Parameter& parent, const ParameterSpec::ConditionalParameterSpec& child);
search::Problem ProblemOf(const vertex::StudySpec& spec);

// The error says which value is outside the space, missing or not wanted.
StatusOr<search::Point> PointOf(const search::Space& space, const TrialParameters& parameters);
TrialParameters ParametersOf(const search::Space& space, const search::Point& point);
// The part of the space in which these parameters have these values.
StatusOr<search::Space> Pinned(search::Space space, const TrialParameters& parameters);

// The objectives, and then the safety metrics.
std::vector<const MetricSpec*> MetricsOf(const vertex::StudySpec& spec);
// A value as a loss, or a loss as a value.
double Oriented(const MetricSpec& metric, double value);
std::optional<double> ValueOf(const vertex::Measurement& measurement, std::string_view metric_id);

bool HasEnded(vertex::Trial::State state);
// Without its point. `metrics` are those of MetricsOf().
search::Trial OutcomeOf(const std::vector<const MetricSpec*>& metrics, const vertex::Trial& trial);
// The indexes of the best trials, or of the Pareto front.
std::vector<size_t> OptimalOf(const vertex::StudySpec& spec,
                              const std::vector<vertex::Trial>& trials);

// The shortest text that reads back as the same number; a whole number has no point or exponent.
std::string NumberText(double number);
// As a program is given it.
std::string ValueText(const google::protobuf::Value& value);

}  // namespace shunter::spec
