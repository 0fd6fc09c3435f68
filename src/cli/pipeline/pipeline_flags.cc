#include "cli/pipeline/pipeline_flags.h"

#include <algorithm>
#include <filesystem>

#include "api/pipeline/inputs.h"
#include "api/resource/fields.h"
#include "base/file.h"
#include "cli/terminal.h"
#include "client/launcher/code.h"

namespace shunter::cli {
namespace {

constexpr std::array kOnlyForPipelines = {"--param", "--no-cache", "--fail-fast", "--experiment",
                                          "--service-account"};
constexpr std::array kAlsoForPipelines = {"--quiet", "--name", "--output", "--staging-bucket"};

bool IsAmong(const auto& flags, const std::string& flag) {
  return std::ranges::count(flags, flag) > 0;
}

bool HasInexactInteger(const Json& value) {
  if (value.is_structured()) return std::ranges::any_of(value, HasInexactInteger);
  if (value.is_number_unsigned())
    return std::cmp_greater(value.get<uint64_t>(), pipeline::kMaxExactInteger);
  return value.is_number_integer() && (value.get<int64_t>() > pipeline::kMaxExactInteger ||
                                       value.get<int64_t>() < -pipeline::kMaxExactInteger);
}

Status SetParameter(std::string_view assignment, const pipeline::Pipeline& checked, Json& config) {
  const auto [key, text] = Cut(assignment, "=");
  const std::string name(key);
  if (key.size() == assignment.size() || !IsUtf8(assignment))
    return InvalidArgument("--param is {}. Write NAME=VALUE, in UTF-8.", Quoted(assignment));
  const pipeline::Definitions& inputs = checked.root.inputs;
  if (inputs.artifacts.contains(name)) {
    config["inputArtifacts"][name] = {{"artifactId", text}};
    return OkStatus();
  }
  if (!inputs.parameters.contains(name)) return pipeline::NoSuchParameter(checked, name);
  const StatusOr<Json> value = pipeline::ParseValue(text, inputs.parameters.at(name).type);
  if (!value.ok()) return InvalidArgument("--param {} {}", name, MessageOf(value.status()));
  if (HasInexactInteger(*value)) {
    return InvalidArgument(
        "--param {} has an integer past 2^53, which the API would round. Make it a string.", name);
  }
  if (checked.typed_parameters) {
    config["parameters"][name] = pipeline::TypedValue(*value);
  } else {
    config["parameterValues"][name] = *value;
  }
  return OkStatus();
}

// As the SDK's enable_caching=False does.
void TurnCachingOff(Json& component) {
  if (!JsonField(component, "dag").contains("tasks")) return;
  for (Json& task : component["dag"]["tasks"]) {
    task.erase("caching_options");
    task["cachingOptions"] = {{"enableCache", false}};
  }
}

}  // namespace

void PipelineFlags::DeclareOn(const Command& command, bool for_run) {
  const Command section = command.InSection("Pipelines");
  section.Add("--param", parameters, "An input of the pipeline; lists and structs are in JSON",
              "NAME=VALUE");
  if (!for_run) return;
  section.Add("--no-cache", no_cache, "Run every task, even one whose result is known");
  section.Add("--fail-fast", fail_fast, "Start no more tasks once one has failed");
  section.Add("--experiment", experiment, "Add the run to this experiment", "NAME");
  section.Add("--service-account", service_account, "The account that its tasks run as", "EMAIL");
}

Status PipelineFlags::ApplyTo(pipeline::PipelineFile& file) const {
  Json& config = file.job["runtimeConfig"];
  if (config.is_null()) config = Json::object();
  for (const std::string& assignment : parameters)
    RETURN_IF_ERROR(SetParameter(assignment, file.pipeline, config));
  if (fail_fast) config["failurePolicy"] = "PIPELINE_FAILURE_POLICY_FAIL_FAST";
  if (!service_account.empty()) file.job["serviceAccount"] = service_account;
  if (no_cache) {
    Json& spec = file.job["pipelineSpec"];
    TurnCachingOff(spec["root"]);
    for (Json& component : spec["components"]) TurnCachingOff(component);
  }
  return OkStatus();
}

std::optional<pipeline::PipelineFile> ReadIfPipeline(const std::string& path) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_regular_file(path, error) || launcher::IsCode(path))
    return std::nullopt;
  const StatusOr<std::string> bytes = ReadFile(path, pipeline::kMaxFileBytes);
  return bytes.ok() ? pipeline::ReadPipelineFile(*bytes) : std::nullopt;
}

Status CheckFlagsSuitPipeline(const Strings& given) {
  for (const std::string& flag : given) {
    if (IsAmong(kOnlyForPipelines, flag) || IsAmong(kAlsoForPipelines, flag)) continue;
    return InvalidArgument(
        "{} is for jobs, and this is a pipeline. Set that on its tasks, or pass it with --param.",
        flag);
  }
  return OkStatus();
}

Status CheckFlagsSuitJob(const Strings& given) {
  for (const std::string& flag : given) {
    if (IsAmong(kOnlyForPipelines, flag))
      return InvalidArgument("{} is for a compiled pipeline's file, and this is a job.", flag);
  }
  return OkStatus();
}

Status CheckRunInputs(pipeline::PipelineFile& file, bool may_lack) {
  pipeline::RuntimeConfig config;
  const Status read = resource::FromJson(DumpJson(file.job["runtimeConfig"]), config,
                                         resource::UnknownFields::kRefuse);
  if (!read.ok()) return InvalidArgument("runtimeConfig cannot be read. {}", MessageOf(read));
  const auto is_given = [&](const char* group, const std::string& name) {
    return JsonField(file.job["runtimeConfig"], group).contains(name);
  };
  pipeline::Pipeline lenient{.typed_parameters = file.pipeline.typed_parameters,
                             .root = {.inputs = file.pipeline.root.inputs}};
  Strings lacking;
  for (auto& [name, input] : lenient.root.inputs.parameters) {
    if (is_given("parameterValues", name) || is_given("parameters", name)) continue;
    if (!std::exchange(input.optional, true) && input.default_value.is_null())
      lacking.push_back(Format("--param {}=... ({})", name, Describe(input.type)));
  }
  for (auto& [name, input] : lenient.root.inputs.artifacts) {
    if (!std::exchange(input.optional, true) && !is_given("inputArtifacts", name))
      lacking.push_back(Format("--param {}=... (an artifact's id)", name));
  }
  RETURN_IF_ERROR(pipeline::ResolveRunInputs(lenient, config, {}).status());
  if (lacking.empty()) return OkStatus();
  const std::string flags = Printable(Join(lacking, ", "));
  if (!may_lack) return InvalidArgument("The pipeline needs {}.", flags);
  file.diagnostics.push_back(
      {.severity = spec::Severity::kNotice, .message = Format("a run needs {}.", flags)});
  return OkStatus();
}

}  // namespace shunter::cli
