#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "api/auth/certificates.h"
#include "api/auth/client_setup.h"
#include "api/auth/gcloud_setup.h"
#include "api/auth/python_hook.h"
#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/commands/team_relay.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "client/logins.h"
#include "node/trust/trust_library.h"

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

// Where a shell's clients go, and where their files are kept.
struct Destination {
  StateFolder folder;
  auth::Shell shell;
  std::string address;
  std::string token;
};

StatusOr<Destination> LocalDestination(Context& context, client::Connection& connection) {
  ASSIGN_OR_RETURN(const Json service, connection.Call("GET", "/shunter/v1/status"));
  return Destination{.folder = context.State(),
                     .shell = context.Shell(),
                     .address = std::string(Cut(JsonString(service, "url"), "//").second),
                     .token = context.Token()};
}

StatusOr<Destination> TeamDestination(Context& context, client::Connection& connection,
                                      pid_t user) {
  const std::string& name = context.Flags().target;
  ASSIGN_OR_RETURN(const client::Login login, client::LoadLogin(name));
  Destination destination{.folder = StateFolder(client::LoginFolder(name)), .token = login.token};
  ASSIGN_OR_RETURN(const Json caller, connection.Call("GET", "/shunter/v1/caller"));
  RETURN_IF_ERROR(
      auth::StoreAuthority(destination.folder.Certificates(), JsonString(caller, "authority")));
  RETURN_IF_ERROR(auth::WithholdRecordedSecrets(destination.folder).status());
  ASSIGN_OR_RETURN(destination.shell, auth::RecordShell(destination.folder, CurrentEnvironment()));
  ASSIGN_OR_RETURN(destination.address, StartTeamRelay(login.url,
                                                       Lookup(destination.shell.WholeEnvironment(),
                                                              auth::kUpstreamProxyVariable),
                                                       user));
  return destination;
}

Status AddTrustLibrary(const StateFolder& state, const std::string& authority_pem,
                       StringMap& variables) {
  const std::string folder = state.Shells() + "/trust-library";
  RETURN_IF_ERROR(WriteFiles(folder, node::TrustLibraryFiles(authority_pem)));
  const StatusOr<std::string> libraries = node::PreloadTrustLibrary(folder, GetEnv("LD_PRELOAD"));
  if (libraries.ok()) {
    variables["LD_PRELOAD"] = *libraries;
  } else {
    Warning(MessageOf(libraries.status()));
  }
  return OkStatus();
}

// Starts the service, or a relay to a team's that lasts as long as the process `user`. Then it
// writes the files that the clients read, and returns their variables.
StatusOr<StringMap> PrepareClients(Context& context, pid_t user) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  if (context.IsVertex()) return context.RequireLocal();
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  ASSIGN_OR_RETURN(const Destination destination,
                   context.IsLocal() ? LocalDestination(context, *connection)
                                     : TeamDestination(context, *connection, user));
  const StateFolder& state = destination.folder;
  const auth::Shell& shell = destination.shell;
  const auth::ClientSetup setup{
      .address = destination.address,
      .remote = !context.IsLocal(),
      .token = destination.token,
      .project = config->project(),
      .region = config->region(),
      .files_folder = Format("{}/{}", shell.folder, config->project()),
      .gcloud_folder =
          Format("{}/{}/{}", state.GcloudConfig(), config->project(), config->region()),
      .trust_bundle = Lookup(shell.environment, auth::kTrustBundleVariable),
      .upstream_proxy = Lookup(shell.WholeEnvironment(), auth::kUpstreamProxyVariable),
      .direct_hosts = Split(Lookup(shell.environment, "no_proxy"), ',')};
  RETURN_IF_ERROR(WriteFiles(setup.files_folder, auth::ClientFiles(setup)));
  RETURN_IF_ERROR(auth::PrepareGcloudFolder(setup));
  // Its password is not written down. The service has that in memory.
  const std::string upstream = Lookup(shell.environment, auth::kUpstreamProxyVariable);
  RETURN_IF_ERROR(WriteFiles(state.Path(), {{BaseName(state.UpstreamProxy()), upstream}}));
  ASSIGN_OR_RETURN(const auto certificates, auth::LoadCertificates(state.Certificates()));
  const std::string hook = auth::PythonHookFolder(state);
  RETURN_IF_ERROR(WriteFiles(hook, auth::PythonHookFiles(certificates.authority_pem)));
  StringMap variables = auth::ClientVariables(setup);
  auth::AddPythonHook(hook, GetEnv("PYTHONPATH"), variables);
  RETURN_IF_ERROR(AddTrustLibrary(state, certificates.authority_pem, variables));
  variables["SHUNTER_STATE"] = context.State().Path();
  if (!context.IsLocal() || !GetEnv("SHUNTER_TARGET").empty())
    variables["SHUNTER_TARGET"] = context.Flags().target;
  return variables;
}

StatusOr<int> Env(Context& context) {
  ASSIGN_OR_RETURN(const StringMap variables, PrepareClients(context, getsid(0)));
  // A shell with these variables has no HTTPS at all while the service is away.
  if (context.IsLocal()) RETURN_IF_ERROR(WriteFile(context.State().PinMark(), ""));
  Strings lines;
  for (const auto& [name, value] : variables)
    lines.push_back(Format("export {}={}", name, ShellQuoted(value)));
  for (const std::string& name : auth::ConflictingVariables()) {
    if (!GetEnv(name.c_str()).empty()) lines.push_back("unset " + name);
  }
  RETURN_IF_ERROR(Print(context.Flags().json ? DumpJson(variables, 2) : Join(lines, "\n")));
  return kExitSuccess;
}

StatusOr<int> ExecCommand(Context& context) {
  const Strings command = context.Flags().command.value_or(Strings());
  if (command.empty())
    return InvalidArgument("Give a command after --, as in `shunter exec -- python3 submit.py`.");
  ASSIGN_OR_RETURN(StringMap environment, PrepareClients(context, getpid()));
  environment.merge(CurrentEnvironment());
  for (const std::string& name : auth::ConflictingVariables()) environment.erase(name);

  // The command inherits this lock, which keeps the service from leaving while it runs. It lies
  // above the descriptors that shell scripts use.
  constexpr int kOutOfTheWay = 100;
  Fd inherited;
  if (context.IsLocal()) {
    ASSIGN_OR_RETURN(const Fd lock, Open(context.State().UsersLock(), O_RDONLY | O_CREAT));
    inherited = Fd(fcntl(lock.Get(), F_DUPFD, kOutOfTheWay));
    flock(lock.Get(), LOCK_SH);
  }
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
