#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "base/text.h"
#include "reduce/client/ledger.h"

namespace shunter::reduce {

// What a rank's connections are doing.
struct Traffic {
  uint64_t bytes_moved = 0;
  // The names of those that it waits for, of those whose connection has ended, and of those that
  // broke the protocol.
  Strings awaited;
  Strings broken;
  Strings garbled;
};

// What other threads may read of one connection.
struct Vitals {
  std::atomic<uint64_t> bytes_moved = 0;
  // It has work left.
  std::atomic<bool> busy = false;
  // It has ended, and nothing is left to read.
  std::atomic<bool> broken = false;

  void AddTo(Traffic& traffic, const std::string& name) const {
    traffic.bytes_moved += bytes_moved;
    if (!busy) return;
    Strings& names = broken ? traffic.broken : traffic.awaited;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
};

// What a leader hands to the network: a whole operation, or a segment of one.
struct Transfer {
  // It is held until the transfer has ended.
  std::shared_ptr<Request> request;
  // In the signature's wire type. In a reduce-scatter the input has a block for each rank, a
  // machine after another, and the output those of this machine. An all-gather has it the other way
  // round.
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  // Of the tensor, or of one block.
  uint64_t bytes = 0;
};

// A part of a rank that moves tensors, as the monitor sees it. From any thread.
class Carrier {
 public:
  Carrier() = default;
  Carrier(const Carrier&) = delete;
  Carrier& operator=(const Carrier&) = delete;
  virtual ~Carrier() = default;

  virtual void Look(Traffic& traffic) const = 0;
  // Fails its requests, present and future.
  virtual void Abort(const std::string& reason) = 0;
};

}  // namespace shunter::reduce
