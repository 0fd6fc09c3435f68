#pragma once

#include <sys/uio.h>

#include <span>

#include "base/file.h"

namespace shunter::reduce {

// Holds bytes in a pipe, so that many sockets can send the same pages. Each would otherwise get new
// ones, which the kernel clears and then copies into. Where the kernel refuses any of this, it
// moves no bytes.
class FanOut {
 public:
  FanOut();

  // Replaces what it holds with a start of `pieces`, and returns the length of that.
  size_t Hold(std::span<const iovec> pieces);
  // Returns how much of what it holds the socket took.
  size_t SendTo(int socket);

 private:
  struct Pipe {
    Fd out;
    Fd in;
    size_t bytes = 0;
  };

  bool Empty(Pipe& pipe);

  Pipe held_;
  Pipe passing_;
  // Not open once anything has been refused.
  Fd nowhere_;
};

}  // namespace shunter::reduce
