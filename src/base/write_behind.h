#pragma once

#include <cstdint>

namespace shunter {

// For writing a large file from start to end. The disk starts on each stretch while the next is
// written, so a final sync has little left to do. Stretches that are on disk leave the page cache,
// so a checkpoint does not push out a job's data, and the same few pages are used over and over.
class WriteBehind {
 public:
  // `size` is how much of the file has been written. It does nothing to a pipe.
  void Advance(int fd, int64_t size);

 private:
  int64_t started_ = 0;
};

}  // namespace shunter
