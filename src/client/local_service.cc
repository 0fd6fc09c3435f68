#include "client/local_service.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/process.h"
#include "net/socket.h"

namespace shunter::client {

std::optional<pid_t> FindService(const StateFolder& state) {
  const StatusOr<Fd> connection = ConnectToPath(state.Socket());
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!connection.ok() ||
      getsockopt(connection->Get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return std::nullopt;
  }
  // One that was just killed takes connections for a few milliseconds more, and then drops them.
  // One that keeps silent is there all the same, and can be stopped.
  std::array<char, 1> answer{};
  if (!WriteAll(connection->Get(), "GET / HTTP/1.0\r\n\r\n").ok()) return std::nullopt;
  const bool dropped = WaitUntilReadable(connection->Get(), NowNanos() + 2 * kSecond) &&
                       ReadSome(connection->Get(), answer).value_or(0) == 0;
  return dropped ? std::nullopt : std::optional(peer.pid);
}

Status EnsureService(const StateFolder& state) {
  if (FindService(state)) return OkStatus();
  RETURN_IF_ERROR(PrepareStateFolder(state));
  ASSIGN_OR_RETURN(const Fd turn, WaitForLock(state.StartLock()));
  if (FindService(state)) return OkStatus();

  std::error_code error;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", error);
  ASSIGN_OR_RETURN(const Fd log, Open(state.ServiceLog(), O_WRONLY | O_CREAT | O_APPEND));
  ASSIGN_OR_RETURN(Pipe ready, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.command = {Exists(program) ? program : "/proc/self/exe", "serve",
                                      "--on-demand", "--target=local", "--state", state.Path()},
                          .fds = {-1, log.Get(), log.Get(), ready.write.Get()},
                          .new_session = true}));
  ready.write.Close();
  WaitForExit(pid);  // It forks, so that the service is no child of what `exec` goes on to run.
  ASSIGN_OR_RETURN(const std::string complaint, ReadToEnd(ready.read.Get()));
  if (FindService(state)) return OkStatus();
  return FailedPrecondition("The service did not start. {}",
                            complaint.empty() ? "See " + state.ServiceLog() + "." : complaint);
}

Status StopService(pid_t pid) {
  const StatusOr<Fd> process = OpenPidFd(pid);
  if (!process.ok()) return errno == ESRCH ? OkStatus() : process.status();
  for (const int signal : {SIGTERM, SIGKILL}) {
    SignalPidFd(*process, signal);
    if (WaitUntilReadable(process->Get(), NowNanos() + 15 * kSecond)) return OkStatus();
  }
  return Unavailable("The service, process {}, does not end.", pid);
}

Status PrepareStateFolder(const StateFolder& state) {
  Status status = MakeFolders(state.Path());
  if (status.ok() && access(state.Path().c_str(), W_OK | X_OK) != 0) {
    status = SystemError("Cannot write to the state folder {}", state.Path());
  }
  if (status.ok()) return status;
  return {status.code(),
          MessageOf(status) + " Grant write access, or set --state to a writable folder."};
}

}  // namespace shunter::client
