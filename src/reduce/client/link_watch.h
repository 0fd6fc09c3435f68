#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "reduce/client/network.h"
#include "reduce/client/router.h"

namespace shunter::reduce {

struct RateChanges {
  std::set<size_t> slower;
  std::set<size_t> faster;
};

// Tells from readings of a leader's links which subjects have failed, or changed their rate.
class LinkWatch {
 public:
  LinkWatch(uint32_t machines, uint32_t own_machine, size_t subjects, Nanos silence)
      : machines_(machines), own_machine_(own_machine), silence_(silence), usual_(subjects, 1) {}

  // Every machine has started the transfers before `started`, so only the reducer can hold those
  // up. `elapsed` is the time since the last call.
  std::set<size_t> Lost(std::span<const Router::Reading> links, uint64_t started, Nanos elapsed);
  // It takes two samples in a row. A subject is not named again unless its rate changes again.
  RateChanges Changes(std::span<const Router::Reading> links);
  // The share of its planned rate that a subject has been reaching. More than all of it may be
  // only a burst.
  double Usual(size_t subject) const { return std::min(usual_[subject], 1.0); }

  // The links are new. With `other_rates`, so is what is expected of them.
  void Restart(std::span<const Router::Reading> links, bool other_rates);

 private:
  struct Seen {
    uint64_t bytes_moved = 0;
    Nanos still = 0;
    // When the current sample began.
    Nanos flow_time = 0;
    uint64_t flow_bytes = 0;
    // Of the last sample: -1 if it was slow, and 1 if it was fast.
    int trend = 0;
  };

  uint32_t machines_;
  uint32_t own_machine_;
  Nanos silence_;
  std::vector<Seen> seen_;
  std::vector<double> usual_;
};

}  // namespace shunter::reduce
