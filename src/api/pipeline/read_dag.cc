#include <algorithm>

#include "api/pipeline/inputs.h"
#include "api/pipeline/reader.h"

namespace shunter::pipeline {
namespace {

std::optional<Expression> ReadExpression(const Field& field, Expression::Use use) {
  const std::string text = field.Text();
  if (text.empty()) return std::nullopt;
  StatusOr<Expression> expression = Expression::Parse(text);
  if (!expression.ok()) {
    const bool odd_quotes = std::ranges::count(text, '\'') % 2 == 1;
    field.Site().Error("is not a valid expression. {}{}", MessageOf(expression.status()),
                       odd_quotes ? " Put a backslash before a quote in a string." : "");
    return std::nullopt;
  }
  if (const std::optional<std::string> unknown = expression->UnknownVariable(use)) {
    field.Site().Error(
        "has the unknown name {}. Put text in quotes, and write {}.", Quoted(*unknown),
        use == Expression::Use::kCondition ? "an input as inputs.parameter_values['NAME']"
                                           : "the value as string_value");
  }
  return *std::move(expression);
}

Source ReadOutputSource(const Field& field, std::string_view task, std::string_view key) {
  field.Allow({task, key});
  return {.kind = Source::Kind::kTaskOutput,
          .task = field[task].RequiredText(),
          .name = field[key].RequiredText()};
}

Source ReadParameterSource(const Field& field) {
  field.Allow({"taskOutputParameter", "runtimeValue", "componentInputParameter", "taskFinalStatus",
               "parameterExpressionSelector"});
  const std::string_view kind = field.OneOf(
      {"taskOutputParameter", "runtimeValue", "componentInputParameter", "taskFinalStatus"});
  Source source;
  if (kind == "taskOutputParameter") {
    source = ReadOutputSource(field[kind], "producerTask", "outputParameterKey");
  } else if (kind == "runtimeValue") {
    source = ReadRuntimeValue(field[kind]);
  } else if (kind == "componentInputParameter") {
    source = {.kind = Source::Kind::kParentInput, .name = field[kind].RequiredText()};
  } else if (kind == "taskFinalStatus") {
    source = {.kind = Source::Kind::kFinalStatus,
              .task = field[kind].Allow({"producerTask"})["producerTask"].RequiredText()};
  }
  source.selector =
      ReadExpression(field["parameterExpressionSelector"], Expression::Use::kSelector);
  return source;
}

Source ReadArtifactSource(const Field& field) {
  const Field::Names kinds = {"taskOutputArtifact", "componentInputArtifact"};
  const std::string_view kind = field.Allow(kinds).OneOf(kinds);
  if (kind.empty()) return {};
  if (kind == "taskOutputArtifact")
    return ReadOutputSource(field[kind], "producerTask", "outputArtifactKey");
  return {.kind = Source::Kind::kParentInput, .name = field[kind].RequiredText()};
}

std::optional<Iterator> ReadIterator(const Field& task) {
  const int64_t parallelism =
      task["iteratorPolicy"].Allow({"parallelismLimit"})["parallelismLimit"].Count();
  if (!task["parameterIterator"].Given() && !task["artifactIterator"].Given()) return std::nullopt;
  const std::string_view kind = task.OneOf({"parameterIterator", "artifactIterator"});
  if (kind.empty()) return std::nullopt;
  const Field items = task[kind].Allow({"items", "itemInput"})["items"];
  Iterator iterator{.over_artifacts = kind == "artifactIterator",
                    .item_input = task[kind]["itemInput"].RequiredText(),
                    .parallelism = parallelism};
  if (iterator.over_artifacts) {
    iterator.input = items.Allow({"inputArtifact"})["inputArtifact"].RequiredText();
    return iterator;
  }
  const Field::Names sources = {"raw", "inputParameter"};
  const std::string_view source = items.Allow(sources).OneOf(sources);
  if (source == "inputParameter") iterator.input = items[source].RequiredText();
  if (source == "raw") {
    StatusOr<Json> list = ParseValue(ValueText(items[source].Value()), ValueType::kList);
    if (!list.ok()) items[source].Site().Error("{}", MessageOf(list.status()));
    iterator.items = std::move(list).value_or(Json::array());
  }
  return iterator;
}

RetryPolicy ReadRetryPolicy(const Field& field) {
  field.Allow({"maxRetryCount", "backoffDuration", "backoffFactor", "backoffMaxDuration"});
  RetryPolicy retry{.max_retries = field["maxRetryCount"].Count(),
                    .backoff_seconds = field["backoffDuration"].Seconds()};
  if (const double factor = field["backoffFactor"].Number(); factor > 0)
    retry.backoff_factor = factor;
  // Vertex caps the longest delay at its default.
  if (const double longest = field["backoffMaxDuration"].Seconds(); longest > 0)
    retry.max_backoff_seconds = std::min(longest, retry.max_backoff_seconds);
  return retry;
}

Task ReadTask(const std::string& key, const Field& field) {
  field.Allow({"taskInfo", "componentRef", "inputs", "dependentTasks", "cachingOptions",
               "triggerPolicy", "parameterIterator", "artifactIterator", "iteratorPolicy",
               "retryPolicy"});
  const Field trigger = field["triggerPolicy"].Allow({"condition", "strategy"});
  const Field caching = field["cachingOptions"].Allow({"enableCache", "cacheKey"});
  const size_t strategy =
      trigger["strategy"].Choice({"TRIGGER_STRATEGY_UNSPECIFIED", "ALL_UPSTREAM_TASKS_SUCCEEDED",
                                  "ALL_UPSTREAM_TASKS_COMPLETED"});
  Task task{.display_name = field["taskInfo"].Allow({"name", "taskName"})["name"].Text(),
            .component = field["componentRef"].Allow({"name"})["name"].RequiredText(),
            .upstream = field["dependentTasks"].Texts(),
            .condition = ReadExpression(trigger["condition"], Expression::Use::kCondition),
            .runs_after_failure = strategy == 2,
            .iterator = ReadIterator(field),
            .retry = ReadRetryPolicy(field["retryPolicy"]),
            .cache = caching["enableCache"].Flag(),
            .cache_key = caching["cacheKey"].Text()};
  if (task.display_name.empty()) task.display_name = key;
  const Field inputs = field["inputs"].Allow({"parameters", "artifacts"});
  for (const auto& [name, input] : inputs["parameters"].Entries())
    task.parameters[name] = ReadParameterSource(input);
  for (const auto& [name, input] : inputs["artifacts"].Entries())
    task.artifacts[name] = ReadArtifactSource(input);
  for (const auto* sources : {&task.parameters, &task.artifacts}) {
    for (const auto& [name, source] : *sources) {
      if (!source.task.empty()) task.upstream.push_back(source.task);
    }
  }
  std::ranges::sort(task.upstream);
  task.upstream.erase(std::ranges::unique(task.upstream).begin(), task.upstream.end());
  return task;
}

std::vector<Source> ReadSelectors(const Field& list, std::string_view key) {
  std::vector<Source> sources;
  for (const Field& item : list.Items())
    sources.push_back(ReadOutputSource(item, "producerSubtask", key));
  if (list.Value().empty()) list.Site().Error("must name at least one task's output.");
  return sources;
}

void ReadDagOutputs(const Field& outputs, Dag& dag) {
  outputs.Allow({"parameters", "artifacts"});
  for (const auto& [name, output] : outputs["parameters"].Entries()) {
    const Field::Names kinds = {"valueFromParameter", "valueFromOneof"};
    const std::string_view kind = output.Allow(kinds).OneOf(kinds);
    if (kind == "valueFromParameter") {
      dag.output_parameters[name] = {
          ReadOutputSource(output[kind], "producerSubtask", "outputParameterKey")};
    } else if (kind == "valueFromOneof") {
      dag.output_parameters[name] = ReadSelectors(
          output[kind].Allow({"parameterSelectors"})["parameterSelectors"], "outputParameterKey");
    }
  }
  for (const auto& [name, output] : outputs["artifacts"].Entries()) {
    dag.output_artifacts[name] = ReadSelectors(
        output.Allow({"artifactSelectors"})["artifactSelectors"], "outputArtifactKey");
  }
}

}  // namespace

Source ReadRuntimeValue(const Field& value) {
  value.Allow({"constant", "constantValue", "runtimeParameter"});
  // The compiler writes None so.
  if (value.Value().size() == 1 && value.Value().contains("constant"))
    return {.constant = value["constant"].Value()};
  const std::string_view kind = value.OneOf({"constant", "constantValue", "runtimeParameter"});
  if (kind == "runtimeParameter")
    return {.kind = Source::Kind::kParentInput, .name = value[kind].RequiredText()};
  if (kind != "constantValue") return {.constant = value["constant"].Value()};
  return {.constant =
              UntypedValue(value[kind].Allow({"intValue", "doubleValue", "stringValue"}).Value())};
}

Dag ReadDag(const Field& dag) {
  const Field tasks = dag.Allow({"tasks", "outputs"})["tasks"];
  Dag result;
  if (std::ssize(tasks.Value()) > kMaxTasks) {
    tasks.Site().Error("has {} tasks, but a run may have at most {}. Split the pipeline.",
                       tasks.Value().size(), kMaxTasks);
    return result;
  }
  if (tasks.Value().empty()) tasks.Site().Error("must have at least one task.");
  for (const auto& [name, task] : tasks.Entries()) result.tasks[name] = ReadTask(name, task);
  ReadDagOutputs(dag["outputs"], result);
  return result;
}

}  // namespace shunter::pipeline
