#include "cli/trial_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/csv.h"
#include "cli/job_view.h"
#include "resource/fields.h"

namespace shunter::cli {
namespace {

using vertex::Trial;

std::string Rounded(double number) {
  return number == std::round(number) && std::abs(number) < 1e15 ? spec::NumberText(number)
                                                                 : Format("{:.6g}", number);
}

// Each once: parameters under different conditions may share one.
Strings ParameterIds(const vertex::StudySpec& study) {
  Strings ids;
  for (const search::Parameter& parameter : spec::ProblemOf(study).space) {
    if (std::ranges::count(ids, parameter.id) == 0) ids.push_back(parameter.id);
  }
  return ids;
}

// Its result, or else where it has got to.
vertex::Measurement Latest(const Trial& trial) {
  if (trial.has_final_measurement() || trial.measurements().empty())
    return trial.final_measurement();
  return *trial.measurements().rbegin();
}

// The step, the metrics and the parameters.
Strings ValuesOf(const vertex::StudySpec& study, const Strings& parameter_ids, const Trial& trial,
                 const vertex::Measurement& measurement, std::string (*write)(double)) {
  Strings cells = {measurement.metrics().empty() ? "" : std::to_string(measurement.step_count())};
  for (const spec::MetricSpec& metric : study.metrics()) {
    const std::optional<double> value = spec::ValueOf(measurement, metric.metric_id());
    cells.push_back(value ? write(*value) : "");
  }
  for (const std::string& id : parameter_ids) {
    const auto found = std::ranges::find(trial.parameters(), id, &Trial::Parameter::parameter_id);
    if (found == trial.parameters().end()) {
      cells.emplace_back();
    } else {
      cells.push_back(found->value().has_number_value() ? write(found->value().number_value())
                                                        : spec::ValueText(found->value()));
    }
  }
  return cells;
}

std::string TimeOrNothing(bool given, const google::protobuf::Timestamp& time) {
  return given ? FormatTimestamp(resource::FromTimestamp(time)) : "";
}

void Append(Strings& row, const Strings& more) { row.insert(row.end(), more.begin(), more.end()); }

}  // namespace

TrialTable::TrialTable(const vertex::StudySpec& study, const std::vector<Trial>& all)
    : spec(&study), trials(&all), best(spec::OptimalOf(study, all)) {}

std::vector<size_t> TrialTable::Everything() const {
  std::vector<size_t> indexes(trials->size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

std::vector<Strings> TrialTable::Rows(const std::vector<size_t>& indexes) const {
  const Strings ids = ParameterIds(*spec);
  std::vector<Strings> rows = {{"TRIAL", "STATE", "RAN FOR", "STEP"}};
  for (const spec::MetricSpec& metric : spec->metrics()) rows[0].push_back(metric.metric_id());
  Append(rows[0], ids);
  for (const size_t index : indexes) {
    const Trial& trial = (*trials)[index];
    Strings row = {trial.id() + (std::ranges::binary_search(best, index) ? " *" : ""),
                   Trial::State_Name(trial.state()), RunningTimeOf(trial)};
    Append(row, ValuesOf(*spec, ids, trial, Latest(trial), Rounded));
    if (!trial.infeasible_reason().empty())
      row.emplace_back(Cut(trial.infeasible_reason(), "\n").first);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string TrialTable::Csv(const std::vector<size_t>& indexes) const {
  const Strings ids = ParameterIds(*spec);
  const Strings last = {"start_time", "end_time", "infeasible_reason"};
  Strings heading = {"trial", "state", "best", "step"};
  const auto add_column = [&](std::string_view kind, std::string name) {
    while (std::ranges::count(heading, name) + std::ranges::count(last, name) > 0)
      name = Format("{}.{}", kind, name);
    heading.push_back(std::move(name));
  };
  for (const spec::MetricSpec& metric : spec->metrics()) add_column("metric", metric.metric_id());
  for (const std::string& id : ids) add_column("parameter", id);
  Append(heading, last);

  std::string csv = CsvLine(heading);
  for (const size_t index : indexes) {
    const Trial& trial = (*trials)[index];
    Strings row = {trial.id(), Trial::State_Name(trial.state()),
                   std::ranges::binary_search(best, index) ? "true" : "false"};
    Append(row, ValuesOf(*spec, ids, trial, trial.final_measurement(), spec::NumberText));
    Append(row, {TimeOrNothing(trial.has_start_time(), trial.start_time()),
                 TimeOrNothing(trial.has_end_time(), trial.end_time()), trial.infeasible_reason()});
    csv += CsvLine(row);
  }
  return csv;
}

std::string TrialTable::DescribeBest() const {
  constexpr size_t kMostNamed = 10;
  if (best.empty()) return "";
  const Trial& first = (*trials)[best[0]];
  if (best.size() == 1 || spec::ProblemOf(*spec).objective_count == 1) {
    return Format("trial {}, with {}, at {}", first.id(),
                  DescribeMetrics(first.final_measurement()), DescribeParameters(first));
  }
  Strings ids;
  for (size_t i = 0; i < std::min(best.size(), kMostNamed); ++i)
    ids.push_back((*trials)[best[i]].id());
  if (best.size() > kMostNamed) ids.emplace_back("...");
  return Format("a Pareto front of {} trials: {}", best.size(), Join(ids, ", "));
}

std::string DescribeMetrics(const vertex::Measurement& measurement) {
  Strings parts;
  for (const vertex::Measurement::Metric& metric : measurement.metrics())
    parts.push_back(Format("{}={}", metric.metric_id(), Rounded(metric.value())));
  return Join(parts, " ");
}

std::string DescribeParameters(const Trial& trial) {
  Strings parts;
  for (const Trial::Parameter& parameter : trial.parameters()) {
    parts.push_back(
        Format("{}={}", parameter.parameter_id(), ShellQuoted(spec::ValueText(parameter.value()))));
  }
  return Join(parts, " ");
}

}  // namespace shunter::cli
