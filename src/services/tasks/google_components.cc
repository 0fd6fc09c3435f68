#include "services/tasks/google_components.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "services/tasks/executor_input.h"
#include "services/tasks/google_endpoints.h"
#include "services/tasks/google_jobs.h"
#include "services/tasks/google_models.h"

namespace shunter::tasks {
namespace {

constexpr std::string_view kLaunchers = "google_cloud_pipeline_components.container.";
constexpr const char* kResourcesOutput = "gcp_resources";

constexpr auto kComponents = std::to_array<GoogleComponent>({
    {.type = "CustomJob",
     .name = "CustomTrainingJobOp",
     .resource_type = "CustomJob",
     .prepare = PrepareCustomJob},
    {.type = "HyperparameterTuningJob",
     .name = "HyperparameterTuningJobRunOp",
     .resource_type = "HyperparameterTuningJob",
     .start = StartTuningJob},
    {.type = "UploadModel",
     .name = "ModelUploadOp",
     .start = StartUpload,
     .executor_output = ModelOutput},
    {.type = "GetModel",
     .name = "ModelGetOp",
     .start = StartGetModel,
     .executor_output = ModelOutput},
    {.type = "ExportModel",
     .name = "ModelExportOp",
     .start = StartExport,
     .executor_output = ExportOutput},
    {.type = "DeleteModel", .name = "ModelDeleteOp", .start = StartDeleteModel},
    {.type = "BatchPredictionJob",
     .name = "ModelBatchPredictOp",
     .resource_type = "BatchPredictionJob",
     .start = StartBatchPrediction,
     .executor_output = BatchPredictionOutput},
    {.type = "CreateEndpoint",
     .name = "EndpointCreateOp",
     .start = StartCreateEndpoint,
     .executor_output = EndpointOutput},
    {.type = "DeployModel", .name = "ModelDeployOp", .start = StartDeploy},
    {.type = "UndeployModel", .name = "ModelUndeployOp", .start = StartUndeploy},
    {.type = "DeleteEndpoint", .name = "EndpointDeleteOp", .start = StartDeleteEndpoint},
    {.type = "VertexNotificationEmail",
     .name = "VertexNotificationEmailOp",
     .prepare = PrepareEmail},
});

// The word after `flag`, or "".
std::string WordAfter(const Strings& words, std::string_view flag) {
  const auto found = std::ranges::find(words, flag);
  return words.end() - found > 1 ? found[1] : "";
}

// Every flag of a launcher takes one value.
StringMap FlagsIn(const Strings& words) {
  StringMap flags;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (!words[i].starts_with("--")) continue;
    flags[words[i]] = words[i + 1];
    ++i;
  }
  return flags;
}

Strings WordsOf(const pipeline::Container& container) {
  Strings words = container.command;
  words.insert(words.end(), container.args.begin(), container.args.end());
  return words;
}

}  // namespace

StatusOr<const GoogleComponent*> FindGoogleComponent(const pipeline::Container& container) {
  const std::string module = WordAfter(container.command, "-m");
  if (!module.starts_with(kLaunchers)) return nullptr;
  // This launcher alone is given no type.
  const std::string type = module.ends_with(".get_model.launcher")
                               ? "GetModel"
                               : WordAfter(WordsOf(container), "--type");
  const auto* found = std::ranges::find(kComponents, type, &GoogleComponent::type);
  if (found != kComponents.end()) return found;
  Strings names;
  for (const GoogleComponent& component : kComponents) names.emplace_back(component.name);
  return Unimplemented(
      "The task is Google's component {}, which needs a service that shunter does not have. Do its "
      "work in a component of your own, or use {}.",
      module.substr(kLaunchers.size()), JoinAlternatives(names));
}

StatusOr<Launch> PrepareGoogleTask(const GoogleComponent& component, const Parts& parts,
                                   const Run& run, const Task& task, const Json& executor_input) {
  // The inputs of a component that a custom job wraps end up in that job's command.
  const Json input = component.prepare == PrepareCustomJob
                         ? WithEscapedValues(executor_input, {"worker_pool_specs", "display_name",
                                                              "base_output_directory"})
                         : executor_input;
  ASSIGN_OR_RETURN(const Strings words,
                   pipeline::ExpandArguments(WordsOf(*task.component->AsContainer()), input,
                                             FactsOf(run, task)));
  StringMap flags = FlagsIn(words);
  if (component.prepare != nullptr)
    return component.prepare({.parts = &parts, .run = &run, .task = &task, .flags = flags});
  return Launch{.start_alone = [start = component.start, parts, run, task,
                                flags = std::move(flags)](const AlsoStore& also) {
    return start({.parts = &parts, .run = &run, .task = &task, .flags = flags}, also);
  }};
}

Status WriteLauncherOutputs(const GoogleComponent& component, const Parts& parts, const Task& task,
                            const std::string& child, const std::string& folder) {
  const auto write = [&](std::string_view name, const Json& content) {
    RETURN_IF_ERROR(MakeFolders(folder, 0777));
    return ReplaceFile(JoinPath(folder, name), DumpJson(content, 2), Durability::kSurvivesProcess,
                       0666);
  };
  if (task.component->outputs.parameters.contains(kResourcesOutput)) {
    const Json resource = {{"resourceType", component.resource_type},
                           {"resourceUri", UrlOf(child)}};
    RETURN_IF_ERROR(write(kResourcesOutput, {{"resources", Json::array({resource})}}));
  }
  if (component.executor_output == nullptr) return OkStatus();
  ASSIGN_OR_RETURN(const Json output, component.executor_output(parts, child));
  return write(kExecutorOutputFile, output);
}

}  // namespace shunter::tasks
