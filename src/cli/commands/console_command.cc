#include "api/resource/names.h"
#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/terminal.h"
#include "client/google_connection.h"
#include "client/logins.h"
#include "client/pipeline_client.h"

namespace shunter::cli {
namespace {

struct ConsoleFlags {
  Strings job;
  bool no_browser = false;
};

// Without a display, xdg-open would start a text browser in this terminal.
void OpenInBrowser(const std::string& link) {
  const std::string chosen = GetEnv("BROWSER");
  if (chosen.empty() && GetEnv("DISPLAY").empty() && GetEnv("WAYLAND_DISPLAY").empty()) return;
  Spawn({.command = {chosen.empty() ? "xdg-open" : std::string(Cut(chosen, ":").first), link},
         .fds = {-1, -1, -1},
         .new_session = true})
      .IgnoreError();
}

StatusOr<int> OpenConsole(Context& context, const ConsoleFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  if (flags.job.size() > 1) return InvalidArgument("Give one job, or none.");
  if (flags.job.empty() && context.IsVertex())
    return InvalidArgument("For Google's console, name a job. For shunter's, leave out --target.");
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  std::string name;
  if (!flags.job.empty()) {
    ASSIGN_OR_RETURN(const spec::AnyJob job, client::FindJobOrRun(jobs, flags.job[0]));
    name = job.common.name();
  }
  ASSIGN_OR_RETURN(const std::string link, ConsoleLinkOf(context, name, /*signs_in=*/true));
  // A bookmark must not find the service gone.
  if (context.IsLocal()) RETURN_IF_ERROR(WriteFile(context.State().PinMark(), ""));
  RETURN_IF_ERROR(Print(context.Flags().json ? DumpJson({{"url", link}}, 2) : link));
  if (!flags.no_browser && !context.Flags().json) OpenInBrowser(link);
  return kExitSuccess;
}

}  // namespace

StatusOr<std::string> ConsoleLinkOf(Context& context, const std::string& name, bool signs_in) {
  if (context.IsVertex()) return client::ConsoleLink(name);
  std::string link;
  if (context.IsLocal()) {
    ASSIGN_OR_RETURN(const std::string port, ReadFile(context.State().Port()));
    link = "http://127.0.0.1:" + port;
  } else {
    ASSIGN_OR_RETURN(const client::Login login, client::LoadLogin(context.Flags().target));
    link = login.url;
  }
  if (const auto run = resource::ParseNameIn(client::kPipelineJobs, name); run.ok()) {
    link += Format("/console/pipelines/{}/{}/{}", run->project, run->region, BaseName(name));
  } else {
    link += name.empty() ? "/console/" : "/console/jobs/" + BaseName(name);
  }
  if (!signs_in) return link;
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  const StatusOr<Json> answer = connection->Call("POST", "/shunter/v1/console/tickets");
  if (absl::IsUnimplemented(answer.status())) {
    return FailedPrecondition(
        "The running service is from before the console. `shunter stop` ends it; its jobs go on.");
  }
  RETURN_IF_ERROR(answer.status());
  return Format("{}#ticket={}", link, JsonString(*answer, "ticket"));
}

void AddConsoleCommand(const Command& top) {
  const Command command =
      top.Subcommand("console", "Open the web console, and sign the browser in");
  auto flags = std::make_shared<ConsoleFlags>();
  command.Optional("JOB", flags->job, "Open it at this job");
  command.Add("--no-browser", flags->no_browser, "Only print the link");
  command.Runs([flags](Context& context) { return OpenConsole(context, *flags); });
}

}  // namespace shunter::cli
