#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/nas_shape.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "cli/views/table_format.h"
#include "cli/views/trial_table.h"
#include "client/trials.h"

namespace shunter::cli {
namespace {

struct TrialsFlags {
  std::string job;
  TableFormat format;
  std::string output;
  bool best = false;
  bool sorted = false;
};

StatusOr<std::string> FormatOf(const TrialsFlags& flags, bool json) {
  if (flags.output.empty()) return flags.format.Chosen(json);
  ASSIGN_OR_RETURN(std::string format,
                   flags.format.Chosen(json, flags.output.ends_with(".csv") ? "csv" : "json"));
  if (format == "table") return InvalidArgument("--output writes json or csv, and not a table.");
  return format;
}

void SortByResult(const TrialTable& table, std::vector<size_t>& indexes) {
  const spec::MetricSpec& objective = *spec::MetricsOf(*table.spec).front();
  std::ranges::stable_sort(indexes, {}, [&](size_t i) {
    const std::optional<double> value =
        spec::ValueOf((*table.trials)[i].final_measurement(), objective.metric_id());
    return value ? spec::Oriented(objective, *value) : HUGE_VAL;
  });
}

Json JsonOf(const google::protobuf::Message& message) {
  return ParseJsonObject(resource::ToJson(message)).value_or(Json());
}

// For a NAS job, what `vertex_nas_cli.py list_trials` writes: those that succeeded, best first.
Json JsonOf(const client::Search& search, const std::vector<size_t>& indexes) {
  Json all = Json::array();
  if (!search.is_nas) {
    for (const size_t i : indexes) all.push_back(JsonOf(search.trials[i]));
    return all;
  }
  const std::set<size_t> chosen(indexes.begin(), indexes.end());
  for (const size_t i : spec::BestFirst(search.spec, search.trials)) {
    if (!chosen.contains(i)) continue;
    const vertex::Trial& trial = search.trials[i];
    const auto again = std::ranges::find(search.retrained, trial.id(), &vertex::Trial::id);
    all.push_back(JsonOf(
        spec::DetailOf(search.name, trial, again == search.retrained.end() ? nullptr : &*again)));
  }
  return all;
}

StatusOr<int> Trials(Context& context, const TrialsFlags& flags) {
  ASSIGN_OR_RETURN(const std::string format, FormatOf(flags, context.Flags().json));
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const client::Search search, client::FindSearch(jobs, flags.job));
  const TrialTable table(search.spec, search.trials);
  std::vector<size_t> indexes = flags.best ? table.best : table.Everything();
  if (flags.sorted) SortByResult(table, indexes);
  if (format != "table") {
    const std::string text =
        format == "csv" ? table.Csv(indexes) : DumpJson(JsonOf(search, indexes), 2) + "\n";
    RETURN_IF_ERROR(flags.output.empty() ? WriteAll(STDOUT_FILENO, text)
                                         : WriteFile(flags.output, text, 0666));
  } else if (indexes.empty()) {
    Notice(flags.best ? "No trial has a result." : "No trials yet.");
  } else {
    RETURN_IF_ERROR(PrintTrials(jobs.Api(), search, indexes));
    if (!table.best.empty()) Notice(Printable("Best: " + table.DescribeBest()));
  }
  return kExitSuccess;
}

}  // namespace

void AddTrialsCommand(const Command& top) {
  const Command command =
      top.Subcommand("trials", "Show the trials of a tuning job, a NAS job or a study");
  auto flags = std::make_shared<TrialsFlags>();
  command.Add("JOB", flags->job, "A job's or a study's id, resource name or display name");
  flags->format.AddTo(command);
  command.Add("--output", flags->output, "Write them to a file, as JSON unless it ends in .csv",
              "FILE");
  command.Add("--best", flags->best, "Only the best trial, or the Pareto front");
  command.Add("--sort", flags->sorted, "Best first, by the first objective");
  command.Runs([flags](Context& context) { return Trials(context, *flags); });
}

}  // namespace shunter::cli
