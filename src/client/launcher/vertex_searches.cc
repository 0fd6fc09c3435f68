#include "client/launcher/vertex_searches.h"

#include <algorithm>
#include <array>

#include "api/spec/metric_patterns.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/parameter_references.h"

namespace shunter::launcher {
namespace {

// How a job's code seems to report its metrics.
struct Reporting {
  bool by_hypertune = false;
  // The name of a file that writes event files, or "".
  std::string event_writer;
};

bool MentionsHypertune(std::string_view text) {
  return Contains(text, "hypertune") || Contains(text, "CLOUD_ML_HP_METRIC_FILE");
}

bool MentionsEventFiles(std::string_view text) {
  return std::ranges::any_of(
      std::array{"SummaryWriter(", "TensorBoardLogger(", "callbacks.TensorBoard(", "tf.summary."},
      [&](std::string_view call) { return Contains(text, call); });
}

bool IsCodeOrRequirements(std::string_view name) {
  return std::ranges::any_of(
      std::array{"*.py", "*.sh", "*.toml", "*.cfg", "*requirements*.txt", "*PKG-INFO"},
      [&](std::string_view pattern) { return MatchesWildcard(name, pattern); });
}

Reporting ReportingOf(const vertex::CustomJobSpec& job_spec, const Inputs& inputs) {
  Reporting found;
  for (const vertex::WorkerPoolSpec& pool : job_spec.worker_pool_specs())
    found.by_hypertune = found.by_hypertune || MentionsHypertune(Join(spec::CommandOf(pool), " "));
  for (const Upload& upload : inputs.Uploads()) {
    for (const Member& member : upload.members) {
      if (found.by_hypertune || !IsCodeOrRequirements(member.name)) continue;
      const std::string text =
          member.path.empty() ? member.text : ReadText(member.path).value_or("");
      found.by_hypertune = MentionsHypertune(text);
      if (MentionsEventFiles(text)) found.event_writer = BaseName(member.name);
    }
  }
  return found;
}

}  // namespace

Status CheckSearchForVertex(const spec::AnyJob& job, Inputs& inputs) {
  if (!job.tuning) return OkStatus();
  const vertex::CustomJobSpec& job_spec = job.common.job_spec();
  const Strings ids = spec::ParameterIdsOf(job.tuning->study_spec());
  for (const vertex::WorkerPoolSpec& pool : job_spec.worker_pool_specs()) {
    const Strings placed = spec::PlacedParameters(pool, ids);
    if (placed.empty()) continue;
    return InvalidArgument(
        "Vertex does not fill in $({0}): it adds --{0}=VALUE after a trial's arguments. Have the "
        "program take that flag, or run the search without --target vertex.",
        placed.front());
  }
  constexpr std::string_view kAdvice =
      "Report the metric with cloudml-hypertune, or run the search without --target vertex.";
  if (!spec::MetricPatternTexts(job_spec).empty()) {
    return InvalidArgument(
        "Vertex does not read a trial's output, so --metric ({}) cannot work. {}",
        spec::kMetricPatternsVariable, kAdvice);
  }
  if (job.nas) return OkStatus();
  const Reporting reporting = ReportingOf(job_spec, inputs);
  if (reporting.by_hypertune) return OkStatus();
  if (!reporting.event_writer.empty()) {
    return InvalidArgument(
        "{} writes event files, but Vertex takes no metric from those, and nothing in the code "
        "mentions cloudml-hypertune. {} If a library reports it, add --requirements "
        "cloudml-hypertune.",
        reporting.event_writer, kAdvice);
  }
  // The conversion of a legacy job says the same.
  if (spec::LegacyPrimaryOf(job_spec).empty()) {
    inputs.Warnings().emplace_back(
        "On Vertex a trial's metric counts only if it is reported with cloudml-hypertune. Event "
        "files are not read.");
  }
  return OkStatus();
}

}  // namespace shunter::launcher
