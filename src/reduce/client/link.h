#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "reduce/client/carrier.h"
#include "reduce/client/recovery.h"
#include "reduce/client/window.h"
#include "reduce/loop.h"
#include "reduce/ring.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// The shards that were sent off together, and leave this machine. Each link compares its progress
// with theirs.
struct Batch {
  uint64_t bytes = 0;
  std::atomic<uint64_t> bytes_back = 0;
};

// The part of a transfer that one link carries. It holds the request once.
struct Shard {
  std::shared_ptr<Request> request;
  ShardHeader header;
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  // Null for a shard that stays on this machine.
  std::shared_ptr<Batch> batch;

  Interval Positions() const {
    return {.from = header.position, .to = header.position + Padded(header.bytes)};
  }
  // What lies at those of its positions.
  Shard Part(Interval positions) const;
};

// A machine's end of a lane. It sends shards from their input and receives their sums into their
// output, which may be the same buffer.
class Link : public Task {
 public:
  struct LinkVitals : Vitals {
    // It was answered with another shard's header, or with more than it had sent.
    std::atomic<bool> garbled = false;
    // Of the oldest shard, while it is busy.
    std::atomic<uint64_t> position = 0;
    // The time between sums of one shard, and their bytes. A wait for a late rank is not in it.
    std::atomic<Nanos> flow_time = 0;
    std::atomic<uint64_t> flow_bytes = 0;
  };

  Link(Loop& loop, const NewStream& connection, Nanos round_trip, Crowding& crowding);

  // Fixes the window. With `keeps_sums` it keeps a copy of those that another machine may lack.
  void Follow(const Window& window, bool keeps_sums);
  void Add(Shard shard);
  void Run() override;
  // Stops for good. Adds the copies to `held`, and returns what is left of its shards.
  std::vector<Shard> Stop(HeldSums& held);
  void HangUp() { stream_->HangUp(); }

  const LinkVitals& Look() const { return vitals_; }

 private:
  // Where a shard lies in the stream: header, payload, padding.
  struct Extent {
    uint64_t start = 0;
    uint64_t position = 0;
    uint64_t bytes = 0;

    uint64_t Payload() const { return start + kUnit; }
    uint64_t End() const { return Payload() + Padded(bytes); }
  };

  struct Placed : Shard {
    Extent extent;
    ShardHeader echo;
  };

  class Stretch;

  uint64_t SendLimit() const;
  bool Send();
  bool MayReceive();
  bool Receive();
  void Pace(const Placed& shard, uint64_t bytes);
  void KeepSums(const Placed& shard, uint64_t from, uint64_t to, uint64_t end);
  void FinishOldest();

  std::unique_ptr<Stream> stream_;
  Crowding& crowding_;
  Window window_;
  std::deque<Placed> shards_;
  // The first of shards_ that is not wholly sent.
  size_t sending_ = 0;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  // What has come beyond that.
  std::array<std::byte, kUnit> partial_unit_{};
  uint64_t partial_bytes_ = 0;
  uint64_t end_ = 0;
  int64_t lead_ = 0;
  Nanos last_sum_ = 0;
  // The end of the stream so far, and the finished shards that lie in it.
  Ring kept_;
  std::deque<Extent> kept_shards_;
  LinkVitals vitals_;
};

}  // namespace shunter::reduce
