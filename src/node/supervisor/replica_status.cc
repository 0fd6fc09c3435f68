#include "node/supervisor/replica_status.h"

#include <fcntl.h>

#include <csignal>
#include <ranges>

#include "base/file.h"
#include "base/json.h"
#include "base/process.h"

namespace shunter::supervisor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Exit, cause, code, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ReplicaStatus, phase, start_time, restarts,
                                                end_time, exit, stopped, timed_out,
                                                interruption_time, interruption)

int Exit::ShellStatus() const {
  switch (cause) {
    case Cause::kExited:
      return code;
    case Cause::kSignalled:
      return 128 + code;
    case Cause::kOutOfMemory:
      return 128 + SIGKILL;
    default:
      return 128;
  }
}

bool Exit::Crashed() const {
  const int status = ShellStatus();
  return status == SIGABRT || status == SIGSEGV || status == 128 + SIGABRT ||
         status == 128 + SIGSEGV;
}

bool Exit::WasStruckDown() const {
  return cause == Cause::kSignalled || cause == Cause::kOutOfMemory || cause == Cause::kLost ||
         cause == Cause::kPreempted;
}

bool Exit::Interrupted() const {
  if (cause == Cause::kSignalled) return !Crashed();
  // A shell reports its child's signal so. Other high codes, such as 255, are the program's own.
  const int signal = code - 128;
  return cause == Cause::kExited &&
         (signal == SIGHUP || signal == SIGINT || signal == SIGKILL || signal == SIGTERM);
}

std::string Exit::Describe() const {
  switch (cause) {
    case Cause::kExited:
      return Format("exited with status {}", code);
    case Cause::kSignalled:
      return "was killed by " + SignalName(code);
    case Cause::kOutOfMemory:
      return "ran out of memory";
    case Cause::kStartError:
      return "could not start";
    case Cause::kPreempted:
      return "was preempted";
    case Cause::kWithdrawn:
      return "was withdrawn";
    case Cause::kRefused:
      return "was ended by the engine";
    default:
      return "was lost";
  }
}

std::string StatusLine(const ReplicaStatus& status) {
  // The first newline parts it from a line that an earlier writer left unfinished.
  return Format("\n{}\n", DumpJson(status));
}

ReplicaStatus LastStatusIn(std::string_view text) {
  const Strings lines = Split(text, '\n');
  for (const std::string& line : std::views::reverse(lines)) {
    if (!line.ends_with('}')) continue;
    if (StatusOr<ReplicaStatus> status = ParseJsonAs<ReplicaStatus>(line); status.ok())
      return *std::move(status);
  }
  return {};
}

Status AppendStatus(const std::string& path, const ReplicaStatus& status) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY | O_CREAT | O_APPEND));
  return WriteAll(file.Get(), StatusLine(status));
}

StatusOr<ReplicaStatus> ReadStatus(const std::string& path) {
  const StatusOr<std::string> text = ReadFile(path);
  if (absl::IsNotFound(text.status())) return ReplicaStatus();
  RETURN_IF_ERROR(text.status());
  return LastStatusIn(*text);
}

}  // namespace shunter::supervisor
