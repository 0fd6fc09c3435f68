#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "reduce/gate.h"
#include "reduce/lanes.h"
#include "reduce/sockets.h"

namespace shunter::reduce {

// A reduction server. It sums for any number of groups at once, until it is destroyed.
class Reducer {
 public:
  using Log = std::function<void(const std::string&)>;

  struct Options {
    Endpoint listen;
    // Empty admits anyone.
    std::string secret;
    int threads = 1;
    // Both are called from the reducer's threads.
    Log inform = [](const std::string&) {};
    Log warn = [](const std::string&) {};
  };

  struct Totals {
    uint64_t groups = 0;
    // Of one worker's tensors in each group.
    uint64_t bytes = 0;
  };

  explicit Reducer(Options options);
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer() { Stop(); }

  const Endpoint& Address() const { return address_; }
  Totals Stop();

 private:
  void Admit(const Hello& hello, Fd connection);
  void Report(const Hello& hello, const Lane& lane);

  Options options_;
  Endpoint address_;
  std::atomic<uint64_t> groups_ = 0;
  std::atomic<uint64_t> bytes_of_ended_lanes_ = 0;
  Loops loops_;
  Lanes lanes_;
  std::unique_ptr<Gate> gate_;
};

}  // namespace shunter::reduce
