#include <csignal>

#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "cli/views/remote_terminal.h"

namespace shunter::cli {
namespace {

struct ShellFlags {
  std::string job;
  Strings replica;
  // To the replica's own command, in place of a new shell.
  bool attaches = false;
};

StatusOr<int> OpenShell(Context& context, const ShellFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  if (flags.replica.size() > 1)
    return InvalidArgument("Give one replica. A command goes after --.");
  if (flags.attaches && context.Flags().command)
    return InvalidArgument("`jobs attach` takes no command. `jobs shell` runs one.");
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const spec::AnyJob job, jobs.Find(flags.job));
  if (job.Collection() != spec::kCustomJobs)
    return InvalidArgument("Name a trial's own job. `shunter jobs list --trials` shows them.");
  if (context.IsVertex()) {
    const auto& links = job.common.web_access_uris();
    const auto link = links.find(flags.replica.empty() ? "workerpool0-0" : flags.replica[0]);
    return FailedPrecondition(
        "Vertex has shells only in a browser{}",
        link == links.end() ? ", for a running job with enableWebAccess." : ": " + link->second);
  }

  Json request = {{"job", job.common.name()},
                  {"command", context.Flags().command.value_or(Strings())},
                  {"attach", flags.attaches}};
  if (!flags.replica.empty()) request["replica"] = flags.replica[0];
  ASSIGN_OR_RETURN(const std::string path, OpenRemoteTerminal(jobs.Api(), std::move(request)));
  if (flags.attaches) Notice("Attached. `shunter jobs logs` has what it printed before.");
  ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGWINCH, SIGINT, SIGTERM, SIGHUP}));
  ASSIGN_OR_RETURN(const TerminalEnd end,
                   UseRemoteTerminal(context, path, signals, /*shows_own_lines=*/false));
  return end.exit_status;
}

void DeclareShellCommand(const Command& command, bool attaches) {
  auto flags = std::make_shared<ShellFlags>(ShellFlags{.attaches = attaches});
  command.Add("JOB", flags->job, "A running job's id, resource name or display name");
  command.Optional("REPLICA", flags->replica, "As in workerpool1-0 (default the primary)");
  command.Runs([flags](Context& context) { return OpenShell(context, *flags); });
}

}  // namespace

void AddJobShellCommand(const Command& jobs) {
  DeclareShellCommand(
      jobs.Subcommand("shell", "Open a shell in a running replica, or run `-- COMMAND...` there"),
      /*attaches=*/false);
  DeclareShellCommand(
      jobs.Subcommand("attach", "Take the terminal of a replica of a job that runs with --attach"),
      /*attaches=*/true);
}

}  // namespace shunter::cli
