#include "executor/container/container_tool.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/process.h"

namespace shunter::executor {
namespace {

// Those that decide which containers the program sees.
Strings ContextVariables(const std::string& program) {
  if (program == "podman") {
    return {"CONTAINER_HOST",  "CONTAINER_CONNECTION",    "CONTAINER_SSHKEY",
            "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF", "XDG_DATA_HOME",
            "XDG_RUNTIME_DIR"};
  }
  return {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_TLS*", "DOCKER_CERT_PATH"};
}

StringMap EnvironmentIn(const std::string& program, const EngineContext& context) {
  StringMap environment = CurrentEnvironment();
  for (const auto& [name, value] : ContextOfVariables(ContextVariables(program)))
    environment.erase(name);
  environment.insert(context.begin(), context.end());
  return environment;
}

bool SaysNoDaemon(std::string_view text) {
  const std::string said = ToLower(text);
  return std::ranges::any_of(
      std::array{"cannot connect to the docker daemon", "error during connect",
                 "failed to connect to the docker api", "unable to connect to podman"},
      [&](const char* phrase) { return Contains(said, phrase); });
}

}  // namespace

EngineContext ContainerTool::CurrentContext(const std::string& program) {
  EngineContext context = ContextOfVariables(ContextVariables(program));
  if (program == "podman" || !Lookup(context, "DOCKER_HOST").empty() ||
      !Lookup(context, "DOCKER_CONTEXT").empty()) {
    return context;
  }
  // `docker context use` changes this file, perhaps while a job runs.
  std::string folder = Lookup(context, "DOCKER_CONFIG");
  if (folder.empty()) folder = GetEnv("HOME") + "/.docker";
  const std::string chosen =
      JsonString(ParseJsonObject(ReadFile(folder + "/config.json").value_or("")).value_or(Json()),
                 "currentContext");
  context["DOCKER_CONTEXT"] = chosen.empty() ? "default" : chosen;
  return context;
}

ContainerTool::ContainerTool(std::string program, const EngineContext& context,
                             std::function<void()> on_call)
    : program_(std::move(program)),
      environment_(EnvironmentIn(program_, context)),
      on_call_(std::move(on_call)) {}

StatusOr<ToolResult> ContainerTool::Call(ToolCall call) const {
  call.command.insert(call.command.begin(), program_);
  call.environment = environment_;
  on_call_();
  ASSIGN_OR_RETURN(ToolResult result, RunTool(call));
  if (result.exit_code == 0) return result;
  if (SaysNoDaemon(result.errors) || result.Mentions({"database is locked"}))
    return Unavailable("{}", result.Complaint());
  if (result.Mentions({"permission denied while trying to connect"})) {
    return PermissionDenied(
        "The service's user may not use docker. Add them to the group docker, log in again, and "
        "run `shunter stop`.");
  }
  return result;
}

StatusOr<ToolResult> ContainerTool::Require(std::string_view what, ToolCall call) const {
  ASSIGN_OR_RETURN(ToolResult result, Call(std::move(call)));
  if (result.exit_code != 0) return FailedPrecondition("{}. {}", what, result.Complaint());
  return result;
}

bool ContainerTool::FoundNoDaemon(const Status& status) { return SaysNoDaemon(MessageOf(status)); }

}  // namespace shunter::executor
