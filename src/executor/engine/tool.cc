#include "executor/engine/tool.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/process.h"

namespace shunter::executor {
namespace {

class Stream {
 public:
  Stream(Fd pipe, const ToolCall* call) : pipe_(std::move(pipe)), call_(call) {}

  pollfd Waiting() const { return {.fd = pipe_.Get(), .events = POLLIN}; }
  std::string Take() { return std::move(text_); }

  void Read() {
    std::array<char, 16384> buffer{};
    const size_t count = ReadSome(pipe_.Get(), buffer).value_or(0);
    if (count == 0) pipe_.Close();
    text_.append(buffer.data(), count);
    if (!call_->on_line) return;
    for (size_t end = 0; (end = text_.find_first_of("\r\n", told_)) != std::string::npos;) {
      const std::string_view line = Trim(std::string_view(text_).substr(told_, end - told_));
      if (!line.empty()) call_->on_line(line);
      told_ = end + 1;
    }
  }

 private:
  Fd pipe_;
  const ToolCall* call_;
  std::string text_;
  size_t told_ = 0;
};

Strings FullLines(std::string_view text) {
  Strings lines = Split(text, '\n');
  std::erase_if(lines, [](const std::string& line) { return Trim(line).empty(); });
  return lines;
}

}  // namespace

std::string ToolResult::Complaint() const {
  return Trim(errors).empty() ? Format("It exited with status {}.", exit_code) : LastWords(errors);
}

bool ToolResult::Mentions(std::initializer_list<std::string_view> phrases) const {
  const std::string said = ToLower(errors);
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return Contains(said, phrase); });
}

Strings ToolResult::Lines() const { return FullLines(output); }

StatusOr<ToolResult> RunTool(const ToolCall& call) {
  ASSIGN_OR_RETURN(Pipe in, MakePipe());
  RETURN_IF_ERROR(WriteAll(in.write.Get(), call.input));
  in.write.Close();
  ASSIGN_OR_RETURN(Pipe out, MakePipe());
  ASSIGN_OR_RETURN(Pipe err, MakePipe());
  const StatusOr<pid_t> pid = Spawn({.command = call.command,
                                     .environment = call.environment,
                                     .fds = {in.read.Get(), out.write.Get(), err.write.Get()},
                                     .new_session = true});
  if (absl::IsNotFound(pid.status())) return FailedPrecondition("{}", MessageOf(pid.status()));
  if (!pid.ok()) return Unavailable("{}", MessageOf(pid.status()));
  out.write.Close();
  err.write.Close();
  const Fd process = OpenPidFd(*pid).value_or(Fd());

  std::array<Stream, 2> streams = {Stream(std::move(out.read), &call),
                                   Stream(std::move(err.read), &call)};
  for (const Nanos start = NowNanos();;) {
    std::array<pollfd, 3> waiting = {streams[0].Waiting(), streams[1].Waiting(),
                                     pollfd{.fd = process.Get(), .events = POLLIN}};
    const bool closed = waiting[0].fd < 0 && waiting[1].fd < 0;
    if (closed && !process.IsOpen()) break;
    poll(waiting.data(), waiting.size(), 200);
    for (size_t i = 0; i < streams.size(); ++i) {
      if (waiting[i].revents != 0) streams[i].Read();
    }
    // A daemon that it started may keep the pipes open for good.
    if (waiting[2].revents != 0 && waiting[0].revents == 0 && waiting[1].revents == 0) break;
    const bool late = NowNanos() - start > call.patience;
    if (!late && !(call.give_up && call.give_up())) continue;
    kill(-*pid, SIGKILL);
    WaitForExit(*pid);
    if (!late) return absl::CancelledError("The job was stopped.");
    return Unavailable("{} gave no answer in {}.", call.command[0], FormatDuration(call.patience));
  }
  return ToolResult{
      .exit_code = WaitForExit(*pid), .output = streams[0].Take(), .errors = streams[1].Take()};
}

bool IsInstalled(const std::string& program) {
  return FindProgram(program, GetEnv("PATH")).has_value();
}

std::string LastWords(std::string_view text) {
  constexpr size_t kMaxLines = 3;
  constexpr size_t kMaxCharacters = 1000;
  Strings lines = FullLines(text);
  if (lines.size() > kMaxLines) lines.erase(lines.begin(), lines.end() - kMaxLines);
  return std::string(FirstCodePoints(ToUtf8(Join(lines, " ")), kMaxCharacters));
}

}  // namespace shunter::executor
