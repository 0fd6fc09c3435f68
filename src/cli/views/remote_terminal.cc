#include "cli/views/remote_terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/encoding.h"
#include "base/mutex.h"
#include "base/process.h"

namespace shunter::cli {
namespace {

constexpr std::string_view kShells = "/shunter/v1/shells";
// A shell outlasts a restart of the service.
constexpr Nanos kLongestOutage = kMinute;

bool IsOnTerminal() { return isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1; }

// While it lives, every key goes to the replica, Ctrl-C too.
class RawTerminal {
 public:
  explicit RawTerminal(bool shows_own_lines) {
    tcgetattr(STDIN_FILENO, &before_);
    termios raw = before_;
    cfmakeraw(&raw);
    if (shows_own_lines) raw.c_oflag = before_.c_oflag;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { tcsetattr(STDIN_FILENO, TCSADRAIN, &before_); }

 private:
  termios before_{};
};

Json TerminalSize() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return {{"rows", size.ws_row > 0 ? size.ws_row : 24},
          {"columns", size.ws_col > 0 ? size.ws_col : 80}};
}

// Returns the shell's exit status. With `adds_returns`, this terminal itself puts a carriage return
// before each line feed, as the remote one has already done.
StatusOr<int> ShowOutput(client::Connection& connection, const std::string& path, int output,
                         bool adds_returns) {
  int64_t after = 0;
  for (Nanos last_answer = NowNanos();;) {
    const StatusOr<Json> answer =
        connection.Call("POST", path + ":read", DumpJson({{"after", after}}));
    if (absl::IsUnavailable(answer.status()) && NowNanos() < last_answer + kLongestOutage) {
      SleepFor(100 * kMillisecond);
      continue;
    }
    RETURN_IF_ERROR(answer.status());
    last_answer = NowNanos();
    for (const Json& part : JsonField(*answer, "output")) {
      const std::string data = Base64Decode(JsonString(part, "data")).value_or("");
      RETURN_IF_ERROR(WriteAll(JsonString(part, "stream") == "stderr" ? STDERR_FILENO : output,
                               adds_returns ? ReplaceAll(data, "\r\n", "\n") : data));
    }
    if (answer->contains("exitStatus")) return static_cast<int>(JsonInt(*answer, "exitStatus"));
    after = JsonInt(*answer, "after");
  }
}

// Passes on `input`, until `ended` can be read or a signal comes.
class Typist {
 public:
  Typist(client::Connection* connection, std::string path, bool on_terminal)
      : connection_(connection), path_(std::move(path)), on_terminal_(on_terminal) {}

  // Returns the signal, or 0.
  StatusOr<int> Run(int input, const Fd& signals, const Fd& ended) {
    std::string buffer(size_t{256} << 10U, '\0');
    while (true) {
      std::array<pollfd, 3> waiting = {pollfd{.fd = unsent_ ? -1 : input, .events = POLLIN},
                                       pollfd{.fd = signals.Get(), .events = POLLIN},
                                       pollfd{.fd = ended.Get(), .events = POLLIN}};
      poll(waiting.data(), waiting.size(), unsent_ ? 0 : -1);
      if (waiting[2].revents != 0) return 0;
      const int signal = NextSignal(signals);
      if (signal != 0 && signal != SIGWINCH) return signal;
      if (signal == SIGWINCH && on_terminal_) Send(TerminalSize()).IgnoreError();
      if (waiting[0].revents != 0) {
        const size_t count = ReadSome(input, buffer).value_or(0);
        unsent_ =
            count > 0 ? Json{{"data", Base64Encode({buffer.data(), count})}} : Json{{"end", true}};
        if (count == 0) input = -1;
      }
      RETURN_IF_ERROR(Flush());
    }
  }

 private:
  Status Send(const Json& body) {
    return connection_
        ->Send({.method = "POST", .url = path_ + ":write", .body = DumpJson(body), .once = true})
        .status();
  }

  Status Flush() {
    const Status sent = unsent_ ? Send(*unsent_) : OkStatus();
    if (!absl::IsResourceExhausted(sent)) unsent_.reset();
    // A person sees which keys were lost, and a pipe does not. The reader tells of the shell's end.
    return absl::IsUnavailable(sent) && !on_terminal_ ? sent : OkStatus();
  }

  client::Connection* connection_;
  std::string path_;
  bool on_terminal_;
  std::optional<Json> unsent_;
};

StatusOr<std::string> StartShell(client::Connection& connection, const Json& request) {
  ASSIGN_OR_RETURN(const Json shell,
                   connection.Call("POST", std::string(kShells), DumpJson(request)));
  return Format("{}/{}", kShells, JsonString(shell, "id"));
}

// A shell's two directions. A connection is for one thread, so each has its own.
struct ShellStreams {
  client::Connection* typing;
  client::Connection* reading;
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  bool on_terminal = false;
  bool adds_returns = false;
};

StatusOr<TerminalEnd> CarryStreams(const ShellStreams& streams, const std::string& path,
                                   const Fd& signals) {
  ASSIGN_OR_RETURN(Pipe ended, MakePipe());
  StatusOr<int> exit_status;
  std::thread reader([&] {
    exit_status = ShowOutput(*streams.reading, path, streams.output, streams.adds_returns);
    ended.write.Close();
  });
  const StatusOr<int> signal =
      Typist(streams.typing, path, streams.on_terminal).Run(streams.input, signals, ended.read);
  // It hangs up, which also ends the reader.
  streams.typing->Call("DELETE", path).IgnoreError();
  reader.join();
  RETURN_IF_ERROR(signal.status());
  if (*signal != 0) return TerminalEnd{.exit_status = 128 + *signal, .was_signalled = true};
  RETURN_IF_ERROR(exit_status.status());
  return TerminalEnd{.exit_status = *exit_status};
}

}  // namespace

StatusOr<std::string> OpenRemoteTerminal(client::Connection& connection, Json request) {
  if (IsOnTerminal()) request.update(TerminalSize());
  return StartShell(connection, request);
}

StatusOr<TerminalEnd> UseRemoteTerminal(Context& context, const std::string& path,
                                        const Fd& signals, bool shows_own_lines) {
  Context second(context.Flags());
  ASSIGN_OR_RETURN(client::Connection * typing, context.Connect());
  ASSIGN_OR_RETURN(client::Connection * reading, second.Connect());
  std::optional<RawTerminal> raw;
  if (IsOnTerminal()) raw.emplace(shows_own_lines);
  return CarryStreams({.typing = typing,
                       .reading = reading,
                       .on_terminal = raw.has_value(),
                       .adds_returns = shows_own_lines && raw.has_value()},
                      path, signals);
}

Status JoinToRemoteCommand(const CommonFlags& flags, const Json& request, int socket) {
  Context first(flags);
  Context second(flags);
  // Connecting writes the shell's record.
  static Mutex connecting;
  MutexLock lock(connecting);
  ASSIGN_OR_RETURN(client::Connection * typing, first.Connect());
  ASSIGN_OR_RETURN(client::Connection * reading, second.Connect());
  lock.Unlock();
  ASSIGN_OR_RETURN(const std::string path, StartShell(*typing, request));
  return CarryStreams({.typing = typing, .reading = reading, .input = socket, .output = socket},
                      path, /*signals=*/Fd())
      .status();
}

}  // namespace shunter::cli
