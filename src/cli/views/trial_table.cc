#include "cli/views/trial_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/dna_spec.h"
#include "api/spec/predictions.h"
#include "base/csv.h"
#include "cli/terminal.h"
#include "cli/views/job_view.h"

namespace shunter::cli {
namespace {

using vertex::Trial;

std::string Rounded(double number) {
  return number == std::round(number) && std::abs(number) < 1e15 ? spec::NumberText(number)
                                                                 : Format("{:.6g}", number);
}

// A NAS job's study has no parameters, and its trials may have any metrics.
bool IsOfArchitectures(const vertex::StudySpec& study) { return study.parameters().empty(); }

spec::TrialParameters ShownParameters(const vertex::StudySpec& study, const Trial& trial) {
  return IsOfArchitectures(study) ? spec::WithLiterals(trial.parameters()) : trial.parameters();
}

// The ids that head a table's columns.
struct Ids {
  Strings metrics;
  Strings parameters;
};

Ids IdsOf(const vertex::StudySpec& study, const std::vector<Trial>& trials) {
  Ids ids;
  // Each once: parameters under different conditions may share one.
  std::set<std::pair<const Strings*, std::string>> seen;
  const auto add = [&](Strings& list, const std::string& id) {
    if (seen.emplace(&list, id).second) list.push_back(id);
  };
  for (const spec::MetricSpec& metric : study.metrics()) add(ids.metrics, metric.metric_id());
  const search::Problem problem = spec::ProblemOf(study);
  for (const search::Parameter& parameter : problem.space) add(ids.parameters, parameter.id);
  if (!IsOfArchitectures(study)) return ids;
  for (const Trial& trial : trials) {
    for (const auto& metric : trial.final_measurement().metrics())
      add(ids.metrics, metric.metric_id());
    for (const auto& parameter : trial.parameters()) add(ids.parameters, parameter.parameter_id());
  }
  return ids;
}

// Why the trial is infeasible, or that it was stopped early and where it was predicted to end.
std::string RemarkOn(const vertex::StudySpec& study, const Trial& trial, bool is_stopped) {
  if (!trial.infeasible_reason().empty())
    return std::string(Cut(trial.infeasible_reason(), "\n").first);
  if (trial.measurements().empty() || !spec::IsPredicted(*trial.measurements().rbegin()))
    return is_stopped ? "Stopped early" : "";
  const vertex::Measurement& last = *trial.measurements().rbegin();
  Strings parts;
  for (const spec::MetricSpec& metric : study.metrics()) {
    if (const std::optional<double> value = spec::ValueOf(last, metric.metric_id()))
      parts.push_back(Format("{}={}", metric.metric_id(), Rounded(*value)));
  }
  return Format("Stopped early; predicted to end at {}", Join(parts, " "));
}

// The step, the metrics and the parameters.
Strings ValuesOf(const vertex::StudySpec& study, const Ids& ids, const Trial& trial,
                 const vertex::Measurement& measurement, std::string (*write)(double)) {
  Strings cells = {measurement.metrics().empty() ? "" : std::to_string(measurement.step_count())};
  for (const std::string& id : ids.metrics) {
    const std::optional<double> value = spec::ValueOf(measurement, id);
    cells.push_back(value ? write(*value) : "");
  }
  const spec::TrialParameters parameters = ShownParameters(study, trial);
  for (const std::string& id : ids.parameters) {
    const auto found = std::ranges::find(parameters, id, &Trial::Parameter::parameter_id);
    if (found == parameters.end()) {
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
  constexpr size_t kMaxDecisions = 12;
  Ids ids = IdsOf(*spec, *trials);
  if (IsOfArchitectures(*spec) && ids.parameters.size() > kMaxDecisions) ids.parameters.clear();
  std::vector<Strings> rows = {{"TRIAL", "STATE", "RAN FOR", "STEP"}};
  Append(rows[0], ids.metrics);
  Append(rows[0], ids.parameters);
  for (const size_t index : indexes) {
    const Trial& trial = (*trials)[index];
    Strings row = {trial.id() + (std::ranges::binary_search(best, index) ? " *" : ""),
                   Trial::State_Name(trial.state()), RunningTimeOf(trial)};
    Append(row, ValuesOf(*spec, ids, trial, spec::LatestMeasured(trial), Rounded));
    if (std::string remark = RemarkOn(*spec, trial, stopped.contains(trial.id())); !remark.empty())
      row.push_back(std::move(remark));
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string TrialTable::Csv(const std::vector<size_t>& indexes) const {
  const Ids ids = IdsOf(*spec, *trials);
  const Strings last = {"start_time", "end_time", "infeasible_reason"};
  Strings heading = {"trial", "state", "best", "step"};
  const auto add_column = [&](std::string_view kind, std::string name) {
    while (std::ranges::count(heading, name) + std::ranges::count(last, name) > 0)
      name = Format("{}.{}", kind, name);
    heading.push_back(std::move(name));
  };
  for (const std::string& id : ids.metrics) add_column("metric", id);
  for (const std::string& id : ids.parameters) add_column("parameter", id);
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
  constexpr size_t kMaxNamed = 10;
  if (best.empty()) return "";
  const Trial& first = (*trials)[best[0]];
  if (best.size() == 1 || spec::ProblemOf(*spec).objective_count == 1) {
    return Format("trial {}, with {}, at {}", first.id(),
                  DescribeMetrics(first.final_measurement()), DescribeParameters(first));
  }
  Strings ids;
  for (size_t i = 0; i < std::min(best.size(), kMaxNamed); ++i)
    ids.push_back((*trials)[best[i]].id());
  if (best.size() > kMaxNamed) ids.emplace_back("...");
  return Format("a Pareto front of {} trials: {}", best.size(), Join(ids, ", "));
}

std::string DescribeMetrics(const vertex::Measurement& measurement) {
  Strings parts;
  for (const vertex::Measurement::Metric& metric : measurement.metrics())
    parts.push_back(Format("{}={}", metric.metric_id(), Rounded(metric.value())));
  return Join(parts, " ");
}

Status PrintTrials(client::Connection& connection, const client::Search& search,
                   const std::vector<size_t>& indexes) {
  TrialTable first(search.spec, search.trials);
  ASSIGN_OR_RETURN(first.stopped, client::StoppedTrialsOf(connection, search));
  RETURN_IF_ERROR(PrintTable(first.Rows(indexes)));
  if (search.retrained.empty()) return OkStatus();
  vertex::StudySpec reward;
  *reward.add_metrics() = search.spec.metrics(0);
  const TrialTable second(reward, search.retrained);
  std::vector<Strings> rows = second.Rows(second.Everything());
  rows[0][0] = "RETRAINED";
  RETURN_IF_ERROR(Print(""));
  return PrintTable(rows);
}

std::string TrialTable::DescribeParameters(const Trial& trial) const {
  Strings parts;
  for (const Trial::Parameter& parameter : ShownParameters(*spec, trial)) {
    parts.push_back(
        Format("{}={}", parameter.parameter_id(), ShellQuoted(spec::ValueText(parameter.value()))));
  }
  return Join(parts, " ");
}

}  // namespace shunter::cli
