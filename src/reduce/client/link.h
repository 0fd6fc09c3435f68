#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reduce/client/ledger.h"
#include "reduce/client/window.h"
#include "reduce/loop.h"
#include "reduce/sockets.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// The part of a request that one link carries.
struct Shard {
  std::shared_ptr<Request> request;
  ShardHeader header;
  // Of this shard, in the user's type.
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
};

// A rank's end of a lane. It sends shards from the user's buffer and receives their sums into it.
class Link : public Task {
 public:
  // What other threads may read.
  struct Vitals {
    std::atomic<uint64_t> bytes_moved = 0;
    std::atomic<bool> busy = false;
    // Its connection ended with work left.
    std::atomic<bool> broken = false;
  };

  struct Role {
    // Of a direct lane, on which only this rank's own sums come back.
    bool direct = false;
    // It leads to this rank's own lanes, and takes nothing of the wire.
    bool to_self = false;
  };

  Link(Loop& loop, Fd connection, Role role, Crowding& crowding);

  void Add(Shard shard);
  void Run() override;
  // Fails its shards, present and future, and hangs up.
  void Abort(const std::string& reason);
  void Expect(double rate) { window_.Expect(rate); }

  const Vitals& Look() const { return vitals_; }

 private:
  // A shard and where it lies in the stream: header, payload, padding.
  struct Placed : Shard {
    uint64_t start = 0;
    ShardHeader echo;

    uint64_t Payload() const { return start + kUnit; }
    uint64_t End() const { return Payload() + Padded(header.bytes); }
    bool IsNarrowed() const { return header.signature.wire_type != header.signature.type; }
  };

  class Stretch;

  bool GetsSums() const { return !role_.direct || role_.to_self; }
  uint64_t SendLimit() const;
  bool Send();
  bool Receive();
  void Pace(const Placed& shard, uint64_t bytes);
  void Widen(const Placed& shard, uint64_t from, uint64_t to);
  void FinishOldest();
  std::byte* Staging(uint64_t bytes);

  Socket socket_;
  Role role_;
  Crowding& crowding_;
  Window window_;
  LossWatch losses_;
  std::deque<Placed> shards_;
  // The first of shards_ that is not wholly sent.
  size_t sending_ = 0;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  uint64_t end_ = 0;
  int64_t lead_ = 0;
  // A chunk of bfloat16 on its way in or out.
  std::vector<std::byte> staging_;
  // The first byte of a bfloat16 whose second has not arrived.
  std::byte half_element_{};
  std::optional<std::string> failure_;
  Vitals vitals_;
};

}  // namespace shunter::reduce
