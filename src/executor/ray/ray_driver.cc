#include "executor/ray/ray_driver.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/process.h"
#include "executor/engine/tool.h"
#include "executor/ray/ray_programs.h"
#include "net/socket.h"

namespace shunter::executor {
namespace {

constexpr Nanos kPatienceWithRay = kMinute;
constexpr Nanos kPauseAfterDriver = 2 * kSecond;

}  // namespace

RayDriver::~RayDriver() {
  const MutexLock lock(mutex_);
  End();
}

StatusOr<Json> RayDriver::Call(const Json& request) {
  const MutexLock lock(mutex_);
  if (!failure_.ok() && SteadyNanos() - failure_time_ < kPauseAfterDriver) return failure_;
  StatusOr<Json> answer = Exchange(request);
  if (answer.ok()) return answer;
  End();
  const std::string log = options_.folder.DriverLog();
  const std::string said(Trim(ReadFile(log).value_or("")));
  failure_ = Unavailable(
      "Ray at {} cannot be asked. {} See {}.", options_.address,
      said.empty() ? MessageOf(answer.status()) : LastWords(said.substr(said.rfind('\n') + 1)),
      log);
  failure_time_ = SteadyNanos();
  return failure_;
}

StatusOr<Json> RayDriver::Exchange(const Json& request) {
  if (pid_ == 0) RETURN_IF_ERROR(Start());
  RETURN_IF_ERROR(WriteAll(socket_.Get(), DumpJson(request) + "\n"));
  std::string line;
  while (!line.ends_with('\n')) {
    if (!WaitUntilReadable(socket_.Get(), NowNanos() + kPatienceWithRay))
      return Unavailable("It gave no answer in {}.", FormatDuration(kPatienceWithRay));
    std::array<char, 16384> block{};
    ASSIGN_OR_RETURN(const size_t size, ReadSome(socket_.Get(), block));
    if (size == 0) return Unavailable("The process that asks it has ended.");
    line.append(block.data(), size);
  }
  return ParseJsonObject(line);
}

Status RayDriver::Start() {
  ASSIGN_OR_RETURN(Strings command, RayDriverCommand(options_.folder));
  Append(command, {options_.address, options_.name_space, options_.own_address});
  ASSIGN_OR_RETURN(const Fd log, Open(options_.folder.DriverLog(), O_WRONLY | O_CREAT | O_TRUNC));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("Cannot make a socket");
  socket_ = Fd(ends[0]);
  const Fd far_end(ends[1]);
  SetStallLimit(socket_.Get(), kPatienceWithRay);
  ASSIGN_OR_RETURN(pid_, Spawn({.command = command,
                                .environment = options_.environment,
                                .fds = {-1, log.Get(), log.Get(), far_end.Get()},
                                .new_session = true}));
  return OkStatus();
}

void RayDriver::End() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  WaitForExit(std::exchange(pid_, 0));
  socket_.Close();
}

}  // namespace shunter::executor
