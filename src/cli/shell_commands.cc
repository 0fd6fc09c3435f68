#include <fcntl.h>
#include <sys/file.h>

#include "base/process.h"
#include "cli/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "proxy/client_setup.h"

namespace shunter::cli {
namespace {

Status WriteFiles(const std::string& folder, const StringMap& files) {
  for (const auto& [name, content] : files) {
    const std::string path = Format("{}/{}", folder, name);
    if (ReadFile(path).value_or("") == content && Exists(path)) continue;
    RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
    RETURN_IF_ERROR(ReplaceFile(path, content, Durability::kSurvivesProcess));
  }
  return OkStatus();
}

// Starts the service, writes the files that the clients read, and returns their variables.
StatusOr<StringMap> PrepareClients(Context& context) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  RETURN_IF_ERROR(context.RefuseVertex());
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  ASSIGN_OR_RETURN(const Json service, connection->Call("GET", "/shunter/v1/status"));
  const StateFolder& state = context.State();
  const proxy::Shell& shell = context.Shell();
  const proxy::ClientSetup setup{
      .address = std::string(Cut(JsonString(service, "url"), "//").second),
      .token = context.Token(),
      .project = config->project(),
      .region = config->region(),
      .files_folder = Format("{}/{}", shell.folder, config->project()),
      .gcloud_folder =
          Format("{}/{}/{}", state.GcloudConfig(), config->project(), config->region()),
      .trust_bundle = Lookup(shell.environment, proxy::kTrustBundleVariable),
      .upstream_proxy = Lookup(shell.environment, proxy::kUpstreamProxyVariable),
      .direct_hosts = Split(Lookup(shell.environment, "no_proxy"), ',')};
  RETURN_IF_ERROR(WriteFiles(setup.files_folder, proxy::ClientFiles(setup)));
  // Only once, so that what the user sets with `gcloud config set` stays.
  if (!Exists(setup.gcloud_folder))
    RETURN_IF_ERROR(WriteFiles(setup.gcloud_folder, proxy::GcloudFiles(setup)));
  RETURN_IF_ERROR(
      WriteFiles(state.Path(), {{BaseName(state.UpstreamProxy()), setup.upstream_proxy}}));
  StringMap variables = proxy::ClientVariables(setup);
  variables["SHUNTER_STATE"] = state.Path();
  return variables;
}

StatusOr<int> Env(Context& context) {
  ASSIGN_OR_RETURN(const StringMap variables, PrepareClients(context));
  // A shell with these variables has no HTTPS at all while the service is away.
  RETURN_IF_ERROR(WriteFile(context.State().PinMark(), ""));
  Strings lines;
  for (const auto& [name, value] : variables)
    lines.push_back(Format("export {}={}", name, ShellQuoted(value)));
  for (const std::string& name : proxy::ConflictingVariables()) {
    if (!GetEnv(name.c_str()).empty()) lines.push_back("unset " + name);
  }
  RETURN_IF_ERROR(Print(context.Flags().json ? DumpJson(variables, 2) : Join(lines, "\n")));
  return kExitSuccess;
}

StatusOr<int> ExecCommand(Context& context) {
  const Strings command = context.Flags().command.value_or(Strings());
  if (command.empty())
    return InvalidArgument("Give a command after --, as in `shunter exec -- python3 submit.py`.");
  ASSIGN_OR_RETURN(StringMap environment, PrepareClients(context));
  environment.merge(CurrentEnvironment());
  for (const std::string& name : proxy::ConflictingVariables()) environment.erase(name);

  // The command inherits this lock, which keeps the service from leaving while it runs. It lies
  // above the descriptors that shell scripts use.
  constexpr int kOutOfTheWay = 100;
  ASSIGN_OR_RETURN(const Fd lock, Open(context.State().UsersLock(), O_RDONLY | O_CREAT));
  const Fd inherited(fcntl(lock.Get(), F_DUPFD, kOutOfTheWay));
  flock(lock.Get(), LOCK_SH);
  const Status failure = Exec(command, environment);
  Failure(MessageOf(failure));
  return absl::IsNotFound(failure) ? 127 : 126;
}

}  // namespace

void AddShellCommands(const Command& top) {
  top.Subcommand("exec", "Run `-- COMMAND...` with Google's clients pointed at the service")
      .Runs(ExecCommand);
  top.Subcommand("env", "Print those variables, for eval \"$(shunter env)\"").Runs(Env);
}

}  // namespace shunter::cli
