#pragma once

#include <set>
#include <span>
#include <vector>

#include "reduce/client/network.h"
#include "reduce/client/router.h"

namespace shunter::reduce {

// Tells from readings of a leader's links which subjects have failed or slowed.
class LinkWatch {
 public:
  LinkWatch(uint32_t machines, uint32_t own_machine, size_t subjects, Nanos silence)
      : machines_(machines), own_machine_(own_machine), silence_(silence), usual_(subjects, 1) {}

  // Every machine has started the transfers before `started`, so only the reducer can hold those
  // up. `elapsed` is the time since the last call.
  std::set<size_t> Lost(std::span<const Router::Reading> links, uint64_t started, Nanos elapsed);
  // It takes two slow samples in a row. A subject is not named again unless it slows further, or
  // has recovered in between.
  std::set<size_t> Slowed(std::span<const Router::Reading> links);
  // The share of its planned rate that a subject has been reaching.
  double Usual(size_t subject) const { return usual_[subject]; }

  // The links are new. With `other_rates`, so is what is expected of them.
  void Restart(std::span<const Router::Reading> links, bool other_rates);

 private:
  struct Seen {
    uint64_t bytes_moved = 0;
    Nanos still = 0;
    // When the current sample began.
    Nanos flow_time = 0;
    uint64_t flow_bytes = 0;
    bool was_slow = false;
  };

  uint32_t machines_;
  uint32_t own_machine_;
  Nanos silence_;
  std::vector<Seen> seen_;
  std::vector<double> usual_;
};

}  // namespace shunter::reduce
