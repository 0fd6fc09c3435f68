#include <unistd.h>

#include <cmath>
#include <ranges>
#include <set>

#include "api/spec/experiment_shape.h"
#include "base/csv.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "cli/views/table_format.h"
#include "client/experiment_client.h"

namespace shunter::cli {
namespace {

using google::protobuf::Value;
using Node = vertex::Context;

struct ExperimentsFlags {
  std::string experiment;
  Strings runs;
  std::string sort;
  bool differing = false;
  TableFormat format;
};

using Row = std::map<std::string, Value>;

struct Table {
  Strings columns;
  std::vector<Row> rows;
};

Value Text(const std::string& text) {
  Value value;
  value.set_string_value(text);
  return value;
}

Value Number(double number) {
  Value value;
  value.set_number_value(number);
  return value;
}

bool IsFinite(const Value& value) {
  return value.has_number_value() && std::isfinite(value.number_value());
}

const Value& CellIn(const Row& row, const std::string& column) {
  const auto found = row.find(column);
  return found == row.end() ? Value::default_instance() : found->second;
}

Status PrintJson(const Table& table) {
  Json all = Json::array();
  for (const Row& row : table.rows) {
    Json& object = all.emplace_back(Json::object());
    for (const std::string& column : table.columns) {
      if (!row.contains(column)) continue;
      const Value& value = row.at(column);
      // JSON has no NaN.
      const Json parsed = Json::parse(resource::ToJson(value), nullptr, false);
      object[column] = parsed.is_discarded() ? Json(spec::CellText(value)) : parsed;
    }
  }
  return Print(DumpJson(all, 2));
}

StatusOr<int> Show(const Table& table, const std::string& format, std::string_view if_empty) {
  std::vector<Strings> lines = {table.columns};
  for (const Row& row : table.rows) {
    Strings& cells = lines.emplace_back();
    for (const std::string& column : table.columns) {
      const Value& value = CellIn(row, column);
      const bool round = format == "table" && IsFinite(value) && !column.starts_with("param.");
      cells.push_back(round ? Format("{:.6g}", value.number_value()) : spec::CellText(value));
    }
  }
  if (format == "json") {
    RETURN_IF_ERROR(PrintJson(table));
  } else if (format == "csv") {
    for (const Strings& cells : lines) RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, CsvLine(cells)));
  } else if (table.rows.empty()) {
    Notice(if_empty);
  } else {
    RETURN_IF_ERROR(PrintTable(lines));
  }
  return kExitSuccess;
}

StatusOr<int> ListExperiments(client::ExperimentClient& api, const std::string& format) {
  ASSIGN_OR_RETURN(const std::vector<Node> all, api.Everything());
  std::map<std::string, int> runs;
  for (const Node& node : all) {
    for (const std::string& parent : node.parent_contexts()) ++runs[parent];
  }
  Table table{.columns = {"experiment", "runs", "created", "description"}};
  for (const Node& one : std::views::reverse(all)) {
    if (one.schema_title() != spec::kExperimentSchema) continue;
    const std::string created = FormatTimestamp(resource::FromTimestamp(one.create_time()));
    table.rows.push_back({{"experiment", Text(BaseName(one.name()))},
                          {"runs", Number(runs[one.name()])},
                          {"created", Text(created.substr(0, 19) + "Z")},
                          {"description", Text(one.description())}});
  }
  return Show(table, format, "No experiments in this project and region.");
}

// With the names of the columns of the SDK's get_experiment_df().
StatusOr<Row> RowOf(client::ExperimentClient& api, const Node& run) {
  Row row = {{"run_name", Text(run.display_name())},
             {"state", spec::EntryOf(run.metadata(), spec::kStateKey)}};
  for (const auto& [key, prefix] :
       {std::pair(spec::kParametersKey, "param."), std::pair(spec::kMetricsKey, "metric.")}) {
    for (const auto& [name, value] : spec::EntryOf(run.metadata(), key).struct_value().fields())
      row[prefix + name] = value;
  }
  ASSIGN_OR_RETURN(const auto all, api.SeriesOf(run));
  for (const auto& series : all) {
    if (series.value_type() != client::ExperimentClient::Series::SCALAR) continue;
    ASSIGN_OR_RETURN(const vertex::TimeSeriesData data, api.Read(series, 2));
    if (data.values().empty()) continue;
    row["time_series_metric." + series.display_name()] =
        Number(data.values().rbegin()->scalar().value());
  }
  return row;
}

Strings ColumnsOf(const std::vector<Row>& rows, bool only_differing) {
  std::set<std::string> names;
  for (const Row& row : rows) {
    for (const auto& [name, value] : row) names.insert(name);
  }
  Strings columns = {"run_name", "state"};
  for (const std::string_view prefix : {"param.", "metric.", "time_series_metric."}) {
    for (const std::string& name : names) {
      const auto is_same = [&](const Row& row) {
        return spec::CellText(CellIn(row, name)) == spec::CellText(CellIn(rows.front(), name));
      };
      const bool left_out =
          only_differing && prefix == "param." && std::ranges::all_of(rows, is_same);
      if (name.starts_with(prefix) && !left_out) columns.push_back(name);
    }
  }
  return columns;
}

// Runs that have no number there come last, either way.
Status Sort(Table& table, std::string_view order) {
  const bool descending = order.ends_with(":desc");
  const std::string column(descending ? order.substr(0, order.size() - 5) : order);
  if (std::ranges::count(table.columns, column) == 0) {
    return InvalidArgument("--sort names {}, which is no column.{}", Quoted(column),
                           resource::DidYouMean(column, table.columns));
  }
  std::ranges::stable_sort(table.rows, [&](const Row& one, const Row& other) {
    const Value& a = CellIn(descending ? other : one, column);
    const Value& b = CellIn(descending ? one : other, column);
    if (IsFinite(a) != IsFinite(b)) return IsFinite(CellIn(one, column));
    return IsFinite(a) ? a.number_value() < b.number_value()
                       : spec::CellText(a) < spec::CellText(b);
  });
  return OkStatus();
}

StatusOr<int> Compare(client::ExperimentClient& api, const ExperimentsFlags& flags,
                      const std::string& format) {
  ASSIGN_OR_RETURN(const Node experiment, api.Find(flags.experiment));
  ASSIGN_OR_RETURN(const std::vector<Node> runs, api.RunsOf(experiment));
  Strings names;
  for (const Node& run : runs) names.push_back(run.display_name());
  Table table;
  for (const std::string& name : flags.runs.empty() ? names : flags.runs) {
    const auto run = std::ranges::find(runs, name, &Node::display_name);
    if (run == runs.end())
      return NotFound("The experiment has no run {}.{}", Quoted(name),
                      resource::DidYouMean(name, names));
    ASSIGN_OR_RETURN(table.rows.emplace_back(), RowOf(api, *run));
  }
  table.columns = ColumnsOf(table.rows, flags.differing);
  if (!flags.sort.empty() && !table.rows.empty()) RETURN_IF_ERROR(Sort(table, flags.sort));
  return Show(table, format, "The experiment has no runs.");
}

}  // namespace

void AddExperimentsCommands(const Command& top) {
  const Command group = top.Subcommand("experiments", "List experiments, and compare their runs");
  auto flags = std::make_shared<ExperimentsFlags>();
  const auto add = [&](const std::string& name, const std::string& help, bool compares) {
    Command command = group.Subcommand(name, help);
    flags->format.AddTo(command);
    command.Runs([flags, compares](Context& context) -> StatusOr<int> {
      ASSIGN_OR_RETURN(const std::string format, flags->format.Chosen(context.Flags().json));
      ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
      ASSIGN_OR_RETURN(const std::string parent, context.Parent());
      client::ExperimentClient api(connection, parent);
      return compares ? Compare(api, *flags, format) : ListExperiments(api, format);
    });
    return command;
  };
  add("list", "List experiments, newest first", /*compares=*/false);
  const Command compare = add(
      "compare", "Show an experiment's runs, with their parameters and metrics", /*compares=*/true);
  compare.Add("EXPERIMENT", flags->experiment, "An experiment's name");
  compare.Optional("RUN", flags->runs, "Only these runs");
  compare.Add("--differing", flags->differing, "Leave out the parameters that all of them share");
  compare.Add("--sort", flags->sort, "By a column, as in metric.accuracy:desc", "COLUMN[:desc]");
}

}  // namespace shunter::cli
