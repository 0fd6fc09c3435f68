#pragma once

#include <cstdint>

#include "base/clock.h"

namespace shunter::supervisor {

// Tells whether the processes below this one are at work: computing, reading much, writing, waiting
// for a disk or sending. A server that waits for requests is not, nor is a loop that polls.
class ActivityMeter {
 public:
  // Since the last call. The first call says yes.
  bool WasBusy();

 private:
  struct Totals {
    Nanos time = 0;
    int64_t ticks = 0;
    int64_t bytes_read = 0;
    int64_t bytes_written = 0;
    int64_t writes = 0;
  };

  Totals last_;
};

}  // namespace shunter::supervisor
