#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "cli/trial_table.h"
#include "client/trials.h"
#include "resource/fields.h"

namespace shunter::cli {
namespace {

struct TrialsFlags {
  std::string job;
  std::string format;
  bool csv = false;
  bool best = false;
  bool sorted = false;
};

StatusOr<std::string> FormatOf(const TrialsFlags& flags, bool json) {
  Strings asked;
  if (!flags.format.empty()) asked.push_back(ToLower(flags.format));
  if (flags.csv) asked.emplace_back("csv");
  if (json) asked.emplace_back("json");
  if (asked.empty()) return "table";
  if (std::ranges::count(asked, asked[0]) == std::ssize(asked) &&
      std::ranges::count(Strings{"table", "csv", "json"}, asked[0]) > 0)
    return asked[0];
  return InvalidArgument("Ask for one format, table, csv or json, not {}.", Join(asked, " and "));
}

void SortByResult(const TrialTable& table, std::vector<size_t>& indexes) {
  const spec::MetricSpec& objective = *spec::MetricsOf(*table.spec).front();
  std::ranges::stable_sort(indexes, {}, [&](size_t i) {
    const std::optional<double> value =
        spec::ValueOf((*table.trials)[i].final_measurement(), objective.metric_id());
    return value ? spec::Oriented(objective, *value) : HUGE_VAL;
  });
}

StatusOr<int> Trials(Context& context, const TrialsFlags& flags) {
  ASSIGN_OR_RETURN(const std::string format, FormatOf(flags, context.Flags().json));
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const client::Search search, client::FindSearch(jobs, flags.job));
  const TrialTable table(search.spec, search.trials);
  std::vector<size_t> indexes = flags.best ? table.best : table.Everything();
  if (flags.sorted) SortByResult(table, indexes);
  if (format == "csv") {
    RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, table.Csv(indexes)));
  } else if (format == "json") {
    Json all = Json::array();
    for (const size_t i : indexes)
      all.push_back(ParseJsonObject(resource::ToJson(search.trials[i])).value_or(Json()));
    RETURN_IF_ERROR(Print(DumpJson(all, 2)));
  } else if (indexes.empty()) {
    Notice(flags.best ? "No trial has a result." : "No trials yet.");
  } else {
    RETURN_IF_ERROR(PrintTable(table.Rows(indexes)));
    if (!table.best.empty()) Notice(Printable("Best: " + table.DescribeBest()));
  }
  return kExitSuccess;
}

}  // namespace

void AddTrialsCommand(const Command& top) {
  const Command command = top.Subcommand("trials", "Show the trials of a tuning job or a study");
  auto flags = std::make_shared<TrialsFlags>();
  command.Add("JOB", flags->job, "A tuning job's or a study's id, resource name or display name");
  command.Add("--format", flags->format, "How to print them", "table|csv|json");
  command.Add("--csv", flags->csv, "The same as --format csv");
  command.Add("--best", flags->best, "Only the best trial, or the Pareto front");
  command.Add("--sort", flags->sorted, "Best first, by the first objective");
  command.Runs([flags](Context& context) { return Trials(context, *flags); });
}

}  // namespace shunter::cli
