#include "node/supervisor/shell_session.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

namespace shunter::supervisor {
namespace {

constexpr Nanos kLongestSilence = 10 * kMinute;
constexpr Nanos kLongestPause = 25 * kMillisecond;
constexpr int kCannotRun = 127;

winsize SizeOf(int64_t rows, int64_t columns) {
  return {.ws_row = static_cast<uint16_t>(rows), .ws_col = static_cast<uint16_t>(columns)};
}

// Without its start-up file, which on `host` is the user's and would undo the job's PATH.
Strings InteractiveShell(const std::string& replica, StringMap& environment) {
  const bool has_bash = FindProgram("bash", Lookup(environment, "PATH")).has_value();
  environment["PS1"] = replica + (has_bash ? R"(:\W\$ )" : "$ ");
  environment["HISTFILE"] = "/dev/null";
  return has_bash ? Strings{"bash", "--norc"} : Strings{"sh"};
}

class Session {
 public:
  explicit Session(ShellFolder folder) : folder_(std::move(folder)) {}

  Status Run(const std::string& replica, StringMap environment) {
    ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGCHLD, SIGTERM}));
    ASSIGN_OR_RETURN(ShellRequest request, folder_.Request());
    if (request.command.empty()) request.command = InteractiveShell(replica, environment);
    RETURN_IF_ERROR(request.rows > 0 ? StartOnTerminal(request, std::move(environment))
                                     : StartOnPipes(request, environment));
    for (const int fd : {input_.Get(), outputs_[0].Get(), outputs_[1].Get()})
      fcntl(fd, F_SETFL, O_NONBLOCK);
    if (!Carry(signals)) kill(-child_, SIGHUP);
    return OkStatus();
  }

  void Fail(const Status& reason) {
    Send(Letter::Kind::kErrors, MessageOf(reason) + "\r\n");
    Send(Letter::Kind::kExit, std::to_string(kCannotRun));
  }

 private:
  Status StartOnTerminal(const ShellRequest& request, StringMap environment) {
    environment["TERM"] = "xterm-256color";
    const winsize size = SizeOf(request.rows, request.columns);
    int terminal = -1;
    child_ = forkpty(&terminal, nullptr, nullptr, &size);
    if (child_ < 0) return SystemError("Cannot make a terminal in the replica");
    if (child_ == 0) {
      sigset_t none;
      sigemptyset(&none);
      sigprocmask(SIG_SETMASK, &none, nullptr);
      WriteAll(STDERR_FILENO, MessageOf(Exec(request.command, environment)) + "\n").IgnoreError();
      _exit(kCannotRun);
    }
    input_ = Fd(dup(terminal));
    outputs_[0] = Fd(terminal);
    return OkStatus();
  }

  Status StartOnPipes(const ShellRequest& request, const StringMap& environment) {
    ASSIGN_OR_RETURN(Pipe in, MakePipe());
    ASSIGN_OR_RETURN(Pipe out, MakePipe());
    ASSIGN_OR_RETURN(Pipe err, MakePipe());
    ASSIGN_OR_RETURN(child_, Spawn({.command = request.command,
                                    .environment = environment,
                                    .fds = {in.read.Get(), out.write.Get(), err.write.Get()},
                                    .new_session = true}));
    input_ = std::move(in.write);
    outputs_ = {std::move(out.read), std::move(err.read)};
    return OkStatus();
  }

  // False if it gave up before the command ended.
  bool Carry(const Fd& signals) {
    for (Nanos pause = 0;; pause = std::min((2 * pause) + kMillisecond, kLongestPause)) {
      const StatusOr<std::vector<int64_t>> unread = folder_.FromShell().Numbers();
      if (absl::IsNotFound(unread.status()) || IsForsaken()) return false;
      const bool has_room = unread.ok() && unread->size() < Mailbox::kCapacity;
      std::array<pollfd, 4> waiting = {
          pollfd{.fd = has_room ? outputs_[0].Get() : -1, .events = POLLIN},
          pollfd{.fd = has_room ? outputs_[1].Get() : -1, .events = POLLIN},
          pollfd{.fd = untyped_.empty() ? -1 : input_.Get(), .events = POLLOUT},
          pollfd{.fd = signals.Get(), .events = POLLIN}};
      poll(waiting.data(), waiting.size(), static_cast<int>(pause / kMillisecond));
      if (PassInput()) pause = 0;
      if (has_room && PassOutput()) pause = 0;
      while (const int signal = NextSignal(signals)) {
        if (signal == SIGTERM) return false;
      }
      if (ReportExit()) return true;
    }
  }

  bool ReportExit() {
    int status = 0;
    if (waitpid(child_, &status, WNOHANG) != child_) return false;
    // Bounded, since a child that it left behind may write for ever.
    for (size_t reads = 0; reads < Mailbox::kCapacity && PassOutput();) ++reads;
    Send(Letter::Kind::kExit,
         std::to_string(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)));
    return true;
  }

  // By this machine's clock alone.
  bool IsForsaken() {
    if (NowNanos() < last_heard_ + kLongestSilence) return false;
    last_heard_ = NowNanos();
    const std::string pulse = ReadFile(folder_.Pulse()).value_or("");
    return std::exchange(pulse_, pulse) == pulse;
  }

  // These two say whether there was any.
  bool PassInput() {
    const Mailbox mailbox = folder_.ToShell();
    bool any = false;
    Type();
    for (const int64_t number : mailbox.Numbers().value_or(std::vector<int64_t>())) {
      if (!untyped_.empty()) break;
      StatusOr<Letter> letter = mailbox.Read(number);
      if (!letter.ok()) break;
      mailbox.Remove(number);
      any = true;
      if (letter->kind == Letter::Kind::kInput) untyped_ = std::move(letter->data);
      if (letter->kind == Letter::Kind::kEndOfInput) input_.Close();
      if (letter->kind == Letter::Kind::kResize) {
        const auto [rows, columns] = Cut(letter->data, " ");
        const winsize size = SizeOf(ParseInt(rows).value_or(0), ParseInt(columns).value_or(0));
        ioctl(outputs_[0].Get(), TIOCSWINSZ, &size);
      }
      Type();
    }
    return any;
  }

  bool PassOutput() {
    bool any = false;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      std::string data;
      // A terminal gives a few kilobytes at a time, and each letter costs a file.
      while (outputs_[i].IsOpen() && data.size() < buffer_.size()) {
        const ssize_t count = read(outputs_[i].Get(), buffer_.data(), buffer_.size());
        if (count < 0 && errno == EAGAIN) break;
        if (count <= 0) outputs_[i].Close();
        data.append(buffer_.data(), std::max<ssize_t>(count, 0));
      }
      if (data.empty()) continue;
      Send(i == 0 ? Letter::Kind::kOutput : Letter::Kind::kErrors, std::move(data));
      any = true;
    }
    return any;
  }

  void Type() {
    if (untyped_.empty()) return;
    const ssize_t count = write(input_.Get(), untyped_.data(), untyped_.size());
    if (count >= 0 || errno != EAGAIN) untyped_.erase(0, count < 0 ? untyped_.size() : count);
  }

  // What cannot be posted, as on a full disk, is dropped, and the numbers keep no gap.
  void Send(Letter::Kind kind, std::string data) {
    if (folder_.FromShell().Post(sent_ + 1, {.kind = kind, .data = std::move(data)}).ok()) ++sent_;
  }

  ShellFolder folder_;
  pid_t child_ = 0;
  Fd input_;
  std::array<Fd, 2> outputs_;
  std::string untyped_;
  std::string buffer_ = std::string(size_t{64} << 10U, '\0');
  int64_t sent_ = 0;
  std::string pulse_;
  Nanos last_heard_ = NowNanos();
};

}  // namespace

void RunShell(const ShellFolder& folder, const std::string& replica, StringMap environment) {
  Session session(folder);
  if (const Status status = session.Run(replica, std::move(environment)); !status.ok())
    session.Fail(status);
}

}  // namespace shunter::supervisor
