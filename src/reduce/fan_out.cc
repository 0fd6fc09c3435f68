#include "reduce/fan_out.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace shunter::reduce {
namespace {

// All of a user's pipes share a limit of 64 MiB, and each thread has two of these.
constexpr int kPipeBytes = 256 * 1024;

size_t Moved(ssize_t count) { return std::max<ssize_t>(count, 0); }

}  // namespace

FanOut::FanOut() : nowhere_(open("/dev/null", O_WRONLY | O_CLOEXEC)) {
  for (Pipe* pipe : {&held_, &passing_}) {
    std::array<int, 2> ends = {-1, -1};
    const bool made = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0;
    *pipe = {.out = Fd(ends[0]), .in = Fd(ends[1])};
    if (!made || fcntl(ends[1], F_SETPIPE_SZ, kPipeBytes) < 0) nowhere_ = Fd();
  }
}

size_t FanOut::Hold(std::span<const iovec> pieces) {
  if (!Empty(held_)) return 0;
  held_.bytes = Moved(writev(held_.in.Get(), pieces.data(), static_cast<int>(pieces.size())));
  return held_.bytes;
}

size_t FanOut::SendTo(int socket) {
  if (!Empty(passing_)) return 0;
  passing_.bytes = Moved(tee(held_.out.Get(), passing_.in.Get(), held_.bytes, SPLICE_F_NONBLOCK));
  const size_t sent = Moved(
      splice(passing_.out.Get(), nullptr, socket, nullptr, passing_.bytes, SPLICE_F_NONBLOCK));
  passing_.bytes -= sent;
  return sent;
}

bool FanOut::Empty(Pipe& pipe) {
  if (pipe.bytes > 0)
    pipe.bytes -= Moved(splice(pipe.out.Get(), nullptr, nowhere_.Get(), nullptr, pipe.bytes, 0));
  if (pipe.bytes > 0) nowhere_ = Fd();
  return nowhere_.IsOpen();
}

}  // namespace shunter::reduce
