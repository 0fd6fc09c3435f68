#include "node/supervisor/command_terminal.h"

#include <csignal>

#include "base/process.h"
#include "node/supervisor/shell_session.h"
#include "node/wrapped_command.h"

namespace shunter::supervisor {
namespace {

constexpr std::string_view kAwaitsUser = "await";
// The user may have left while the job was queued.
constexpr Nanos kLongestWaitForUser = kMinute;
constexpr Nanos kLongestWaitForReader = 10 * kSecond;
constexpr Nanos kWaitingStep = 10 * kMillisecond;
constexpr int kUsualRows = 24;
constexpr int kUsualColumns = 80;

void ConnectNewcomer(const std::string& shells_folder, ShellSession& session) {
  for (const std::string& path : PathsIn(shells_folder, kAttachmentPrefix)) {
    if (!session.Client() || session.Client()->Path() != path)
      return session.Connect(ShellFolder(path));
  }
}

// False if the replica is stopped first.
bool AwaitUser(const std::string& shells_folder, const Fd& signals, ShellSession& session) {
  for (const Nanos end = NowNanos() + kLongestWaitForUser; !session.Client() && NowNanos() < end;) {
    if (WaitUntilReadable(signals.Get(), NowNanos() + kWaitingStep) &&
        NextSignal(signals) == SIGTERM)
      return false;
    ConnectNewcomer(shells_folder, session);
  }
  return true;
}

// The attempt's folder goes when the job ends, and would take the last output with it.
void AwaitReader(const ShellSession& session) {
  const Nanos end = NowNanos() + kLongestWaitForReader;
  while (session.Client() && Exists(session.Client()->Path()) && NowNanos() < end)
    SleepFor(kWaitingStep);
}

}  // namespace

Strings OnTerminal(const std::string& program, const std::string& shells_folder, bool awaits_user,
                   const Strings& command) {
  return node::Wrap(
      {program, "terminal", shells_folder, std::string(awaits_user ? kAwaitsUser : "start")},
      command);
}

StatusOr<int> RunOnTerminal(const Strings& arguments) {
  constexpr size_t kOwnArguments = 3;
  if (arguments.size() <= kOwnArguments) return InvalidArgument("There is no command to run.");
  const std::string& shells_folder = arguments[0];
  // A stop reaches the command too, and this process stays to carry what it then prints.
  ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGCHLD, SIGTERM}));
  RETURN_IF_ERROR(WriteFile(TerminalMarkIn(shells_folder), ""));
  ShellSession session(/*logs_output=*/true);
  if (arguments[1] == kAwaitsUser && !AwaitUser(shells_folder, signals, session))
    return 128 + SIGTERM;

  ShellRequest request{.rows = kUsualRows, .columns = kUsualColumns};
  if (const auto& client = session.Client()) request = client->Request().value_or(request);
  request.command.assign(arguments.begin() + kOwnArguments, arguments.end());
  RETURN_IF_ERROR(session.Start(request, CurrentEnvironment()));
  while (true) {
    session.Carry(signals);
    NextSignal(signals);
    if (const std::optional<int> status = session.ReportExit()) {
      AwaitReader(session);
      return *status;
    }
    ConnectNewcomer(shells_folder, session);
  }
}

}  // namespace shunter::supervisor
