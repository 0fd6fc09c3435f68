// Compiled pipelines, and the two small languages in them.

#include "api/pipeline/check.h"
#include "api/pipeline/inputs.h"
#include "api/pipeline/pipeline_file.h"
#include "fuzz/targets.h"

namespace shunter::fuzz {
namespace {

// The text before a NUL, and an executor input with the parameters in the JSON after it.
std::pair<std::string, Json> TextAndInput(std::string_view input) {
  const auto [text, parameters] = Cut(input, std::string_view("\0", 1));
  Json executor_input = Json::parse(R"({
    "inputs": {"artifacts": {"a": {"artifacts": [{"uri": "gs://b/a", "metadata": {"k": 1}}]}}},
    "outputs": {"parameters": {"p": {"outputFile": "/gcs/b/p"}}, "outputFile": "/gcs/b/o"}})");
  executor_input["inputs"]["parameterValues"] =
      ParseJsonObject(parameters).value_or(Json::object());
  return {std::string(text), executor_input};
}

// Does what the service relies on being safe in a pipeline that has passed.
void StartTasks(const pipeline::Pipeline& checked, const pipeline::Component& parent) {
  const pipeline::Dag* dag = parent.AsDag();
  if (dag == nullptr) return;
  Require(dag->order.size() == dag->tasks.size(), "every task has its turn");
  for (const auto& [name, task] : dag->tasks) {
    for (const std::string& upstream : task.upstream)
      Require(dag->tasks.contains(upstream), "an upstream task exists");
    const Json inputs = pipeline::BindInputs(task, checked.ComponentOf(task), Json::object(), {})
                            .value_or(Json::object());
    if (task.condition) task.condition->Holds({{"parameterValues", inputs}}).IgnoreError();
    if (task.iterator) pipeline::LoopItems(*task.iterator, inputs).IgnoreError();
  }
}

}  // namespace

void PipelineCondition(std::string_view input) {
  const auto [text, executor_input] = TextAndInput(input);
  const StatusOr<pipeline::Expression> expression = pipeline::Expression::Parse(text);
  if (!expression.ok()) return;
  const Json& inputs = executor_input["inputs"];
  expression->Select(inputs["parameterValues"]).IgnoreError();
  const StatusOr<bool> holds = expression->Holds(inputs);
  const auto opposite = pipeline::Expression::Parse(Format("!({})", text));
  if (holds.ok() && opposite.ok())
    Require(opposite->Holds(inputs).value_or(*holds) != *holds, "negation gives the opposite");
}

void PipelinePlaceholders(std::string_view input) {
  const auto [text, executor_input] = TextAndInput(input);
  pipeline::ExpandArguments({text}, executor_input, {}).IgnoreError();
  const StatusOr<std::string> expanded = pipeline::ExpandText(text, executor_input, {});
  if (!Contains(text, "{{$"))
    Require(expanded.ok() && *expanded == text, "text with no placeholder stays as it is");
}

void PipelineSpec(std::string_view input) {
  const std::optional<pipeline::PipelineFile> file = pipeline::ReadPipelineFile(input);
  if (!file || spec::HasErrors(file->diagnostics)) return;
  const auto checked = pipeline::ReadPipeline(pipeline::ToStruct(file->job["pipelineSpec"]));
  Require(checked.ok(), "the service takes a pipeline that passed");
  pipeline::ResolveRunInputs(*checked, {}, {}).IgnoreError();
  StartTasks(*checked, checked->root);
  for (const auto& [name, component] : checked->components) StartTasks(*checked, component);
}

}  // namespace shunter::fuzz
