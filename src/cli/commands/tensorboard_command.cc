#include <absl/cleanup/cleanup.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/crypto.h"
#include "base/process.h"
#include "cli/commands/board_folder.h"
#include "cli/commands/commands.h"
#include "cli/commands/replica_proxy.h"
#include "cli/terminal.h"
#include "node/profiler_ports.h"

namespace shunter::cli {
namespace {

constexpr int kMillisecondsBetweenRefreshes = 10'000;

StatusOr<Strings> TensorBoardProgram() {
  if (FindProgram("tensorboard", GetEnv("PATH"))) return Strings{"tensorboard"};
  const StatusOr<Captured> found = Capture({.command = {"python3", "-c", "import tensorboard"}});
  if (found.ok() && found->exit_code == 0) return Strings{"python3", "-m", "tensorboard.main"};
  return FailedPrecondition(
      "TensorBoard is not installed. Run `pip install tensorboard xprof`; the second is its "
      "Profile "
      "tab. `shunter console` shows curves without either.");
}

// With what TensorBoard needs to capture a profile of a live job.
StatusOr<StringMap> BoardEnvironment(const Context& context, const BoardFolder& folder) {
  if (folder.LiveJob().empty() || context.IsVertex()) return CurrentEnvironment();
  ASSIGN_OR_RETURN(StringMap variables, StartReplicaProxy(context.Flags(), folder.LiveJob()));
  variables.merge(CurrentEnvironment());
  Notice(
      Format("To profile the job, choose Capture Profile in the Profile tab, and give the "
             "address workerpool0-0:{}.",
             node::kTracePort.usual));
  return variables;
}

StatusOr<int> RunTensorboard(const Context& context, const Strings& command, BoardFolder& folder) {
  ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGINT, SIGTERM, SIGHUP}));
  ASSIGN_OR_RETURN(const StringMap environment, BoardEnvironment(context, folder));
  ASSIGN_OR_RETURN(const pid_t child, Spawn({.command = command, .environment = environment}));
  ASSIGN_OR_RETURN(const Fd process, OpenPidFd(child));
  std::array<pollfd, 2> waiting = {pollfd{.fd = signals.Get(), .events = POLLIN},
                                   pollfd{.fd = process.Get(), .events = POLLIN}};
  for (std::string last_warning;
       poll(waiting.data(), waiting.size(), kMillisecondsBetweenRefreshes) <= 0;) {
    Status refreshed = folder.KeepProfiles();
    refreshed.Update(folder.Refresh());
    const std::string warning = MessageOf(refreshed);
    if (std::exchange(last_warning, warning) != warning && !warning.empty()) Warning(warning);
  }
  const bool asked_to_end = NextSignal(signals) != 0;
  SignalPidFd(process, SIGTERM);
  const int exit_code = WaitForExit(child);
  return exit_code == 0 || asked_to_end ? kExitSuccess : kExitFailure;
}

StatusOr<int> OpenBoard(Context& context, const std::string& reference) {
  std::error_code no_folder;
  const std::string scratch =
      std::filesystem::temp_directory_path(no_folder) / ("shunter-tensorboard-" + RandomHex(8));
  RETURN_IF_ERROR(MakeFolders(scratch));
  absl::Cleanup remove = [&] { RemoveTree(scratch).IgnoreError(); };
  ASSIGN_OR_RETURN(BoardFolder folder, BoardFolder::For(context, reference, scratch));
  ASSIGN_OR_RETURN(Strings command, TensorBoardProgram());
  command.push_back("--logdir=" + folder.Path());
  for (const std::string& word : context.Flags().command.value_or(Strings()))
    command.push_back(word);
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(Print(ShellCommand(command)));
    return kExitSuccess;
  }
  RETURN_IF_ERROR(folder.Refresh());
  StatusOr<int> exit_code = RunTensorboard(context, command, folder);
  const Status kept = folder.KeepProfiles();
  if (kept.ok()) return exit_code;
  std::move(remove).Cancel();
  return Status(kept.code(), Format("{} The profiles that were captured are still in {}.",
                                    MessageOf(kept), folder.Path()));
}

}  // namespace

void AddTensorBoardCommand(const Command& top) {
  const Command command = top.Subcommand(
      "tensorboard", "Run TensorBoard on a job or an experiment, with `-- FLAGS...` of its own");
  auto reference = std::make_shared<std::string>();
  command.Add("JOB|EXPERIMENT", *reference,
              "A job's id, resource name or display name, or an experiment's name");
  command.Runs([reference](Context& context) { return OpenBoard(context, *reference); });
}

}  // namespace shunter::cli
