#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "reduce/client/carrier.h"
#include "reduce/client/window.h"
#include "reduce/loop.h"
#include "reduce/ring.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// One turn in which every machine sends a block to every other. It holds the request once.
struct Swap {
  std::shared_ptr<Request> request;
  // For each machine, this one included: what it is sent.
  std::vector<std::span<const std::byte>> outgoing;
  // Where each machine's block goes. With just one place, the blocks are combined into it.
  std::vector<std::span<std::byte>> incoming;
};

// A connection to each other machine, for what a reducer cannot shorten: reduce-scatter,
// all-gather, and an all-reduce so small that every machine may as well sum all of it.
//
// Nothing comes back to say how far the others are. But all send alike, so a machine sends no more
// than a window beyond the least that it has received itself.
class Exchange : public Task {
 public:
  // `connections` has one for each machine, and that of `own` is not open.
  Exchange(Loop& loop, std::vector<Fd> connections, size_t own, const Window& window);

  void Add(Swap swap);
  void Run() override;
  // Fails its swaps, and hangs up.
  void Abort(const std::string& reason);

  // From any thread.
  const Vitals& Look(size_t machine) const { return peers_[machine].vitals; }

 private:
  // Each block travels behind the header. Its position and bytes are those that the swap would have
  // if all blocks were as long as the longest, so they are the same on every machine.
  struct Queued : Swap {
    ShardHeader header;

    bool Combines() const { return incoming.size() == 1; }
    std::span<std::byte> From(size_t machine) const { return incoming[Combines() ? 0 : machine]; }
  };

  // The counts of bytes are within one swap, and include the header.
  struct Peer {
    std::unique_ptr<Socket> socket;
    // The first of swaps_ that is not wholly sent.
    size_t sending = 0;
    uint64_t sent = 0;
    // Of the oldest swap.
    uint64_t received = 0;
    ShardHeader echo;
    Ring ring;
    Vitals vitals;
  };

  bool Receive(size_t machine);
  bool Send(size_t machine, double reached);
  double Reached() const;
  bool Combine();
  bool CopyOwnBlock();
  bool IsOldestDone() const;
  void FinishOldest();
  void ShowVitals();

  size_t own_;
  Window window_;
  std::vector<Peer> peers_;
  // The other machines, from the next one on, so that first chunks do not queue at one port.
  std::vector<size_t> others_;
  std::deque<Queued> swaps_;
  uint64_t end_ = 0;
  // How much of the oldest swap has been combined, or of this machine's block copied.
  uint64_t done_ = 0;
  std::vector<const std::byte*> inputs_;
};

}  // namespace shunter::reduce
