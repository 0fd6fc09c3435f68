#include "node/supervisor/shell_session.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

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

}  // namespace

Status ShellSession::Start(const ShellRequest& request, StringMap environment) {
  on_terminal_ = request.rows > 0;
  Status started = on_terminal_ ? StartOnTerminal(request, std::move(environment))
                                : StartOnPipes(request, environment);
  if (started.ok()) {
    for (const int fd : {input_.Get(), outputs_[0].Get(), outputs_[1].Get()})
      fcntl(fd, F_SETFL, O_NONBLOCK);
  } else {
    Send(Letter::Kind::kErrors, MessageOf(started) + "\r\n");
    Send(Letter::Kind::kExit, std::to_string(kCannotRun));
  }
  return started;
}

void ShellSession::Connect(ShellFolder folder) {
  if (client_) RemoveTree(client_->Path()).IgnoreError();
  const ShellRequest request = folder.Request().value_or(ShellRequest());
  if (request.rows > 0) Resize(request.rows, request.columns);
  client_ = std::move(folder);
  sent_ = 0;
  pulse_.clear();
  last_heard_ = NowNanos();
}

void ShellSession::Carry(const Fd& signals) {
  const bool has_room = HasRoomForOutput();
  std::array<pollfd, 4> waiting = {
      pollfd{.fd = has_room ? outputs_[0].Get() : -1, .events = POLLIN},
      pollfd{.fd = has_room ? outputs_[1].Get() : -1, .events = POLLIN},
      pollfd{.fd = untyped_.empty() ? -1 : input_.Get(), .events = POLLOUT},
      pollfd{.fd = signals.Get(), .events = POLLIN}};
  poll(waiting.data(), waiting.size(), static_cast<int>(pause_ / kMillisecond));
  if (PassInput()) pause_ = 0;
  if (has_room && PassOutput()) pause_ = 0;
  pause_ = std::min((2 * pause_) + kMillisecond, kLongestPause);
}

std::optional<int> ShellSession::ReportExit() {
  int status = 0;
  if (waitpid(child_, &status, WNOHANG) != child_) return std::nullopt;
  // Bounded, since a child that it left behind may write for ever.
  for (size_t reads = 0; reads < Mailbox::kCapacity && PassOutput();) ++reads;
  const int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  Send(Letter::Kind::kExit, std::to_string(code));
  return code;
}

void ShellSession::HangUp() const { kill(-child_, SIGHUP); }

Status ShellSession::StartOnTerminal(const ShellRequest& request, StringMap environment) {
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

Status ShellSession::StartOnPipes(const ShellRequest& request, const StringMap& environment) {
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

void ShellSession::Resize(int64_t rows, int64_t columns) const {
  const winsize size = SizeOf(rows, columns);
  ioctl(outputs_[0].Get(), TIOCSWINSZ, &size);
}

// A terminal stays open for the next client.
void ShellSession::EndInput() {
  if (!on_terminal_) input_.Close();
}

// This is also where a client is found to have gone.
bool ShellSession::HasRoomForOutput() {
  if (!client_) return true;
  const std::string folder = client_->Path();
  const StatusOr<std::vector<int64_t>> unread = client_->FromShell().Numbers();
  if (!absl::IsNotFound(unread.status()) && !IsForsaken())
    return unread.ok() && unread->size() < Mailbox::kCapacity;
  RemoveTree(folder).IgnoreError();
  client_.reset();
  EndInput();
  return true;
}

// By this machine's clock alone.
bool ShellSession::IsForsaken() {
  if (!client_ || NowNanos() < last_heard_ + kLongestSilence) return false;
  last_heard_ = NowNanos();
  const std::string pulse = ReadFile(client_->Pulse()).value_or("");
  return std::exchange(pulse_, pulse) == pulse;
}

bool ShellSession::PassInput() {
  Type();
  if (!client_) return false;
  const Mailbox mailbox = client_->ToShell();
  bool any = false;
  for (const int64_t number : mailbox.Numbers().value_or(std::vector<int64_t>())) {
    if (!untyped_.empty()) break;
    StatusOr<Letter> letter = mailbox.Read(number);
    if (!letter.ok()) break;
    mailbox.Remove(number);
    any = true;
    if (letter->kind == Letter::Kind::kInput) untyped_ = std::move(letter->data);
    if (letter->kind == Letter::Kind::kEndOfInput) EndInput();
    if (letter->kind == Letter::Kind::kResize) {
      const auto [rows, columns] = Cut(letter->data, " ");
      Resize(ParseInt(rows).value_or(0), ParseInt(columns).value_or(0));
    }
    Type();
  }
  return any;
}

bool ShellSession::PassOutput() {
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
    if (logs_output_) WriteAll(i == 0 ? STDOUT_FILENO : STDERR_FILENO, data).IgnoreError();
    Send(i == 0 ? Letter::Kind::kOutput : Letter::Kind::kErrors, std::move(data));
    any = true;
  }
  return any;
}

void ShellSession::Type() {
  if (untyped_.empty()) return;
  const ssize_t count = write(input_.Get(), untyped_.data(), untyped_.size());
  if (count >= 0 || errno != EAGAIN) untyped_.erase(0, count < 0 ? untyped_.size() : count);
}

// What cannot be posted, as on a full disk, is dropped, and the numbers keep no gap.
void ShellSession::Send(Letter::Kind kind, std::string data) {
  if (client_ && client_->FromShell().Post(sent_ + 1, {.kind = kind, .data = std::move(data)}).ok())
    ++sent_;
}

void RunShell(const ShellFolder& folder, const std::string& replica, StringMap environment) {
  const StatusOr<Fd> signals = ReceiveSignals({SIGCHLD, SIGTERM});
  StatusOr<ShellRequest> request = folder.Request();
  if (!signals.ok() || !request.ok()) {
    // This hangs up on the client.
    return RemoveTree(folder.Path()).IgnoreError();
  }
  if (request->command.empty()) request->command = InteractiveShell(replica, environment);
  ShellSession session(/*logs_output=*/false);
  session.Connect(folder);
  if (!session.Start(*request, std::move(environment)).ok()) return;
  while (!session.ReportExit()) {
    session.Carry(*signals);
    bool is_stopped = false;
    while (const int signal = NextSignal(*signals)) is_stopped |= signal == SIGTERM;
    if (is_stopped || !session.Client()) return session.HangUp();
  }
}

}  // namespace shunter::supervisor
