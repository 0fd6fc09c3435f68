#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "reduce/loop.h"
#include "reduce/ring.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// One connection from each rank of a group, and the summing of what they send.
//
// All ranks send streams of one layout, and get a stream of that layout back: the same headers,
// with sums for payloads. So one position means the same in all of them, and whatever prefix has
// come from every rank can be summed, however each rank cut it up.
class Lane : public Task {
 public:
  // `on_end` is called once all ranks have hung up, and destroys the lane.
  Lane(Loop& loop, uint32_t size, std::function<void()> on_end);

  // Drops the connection if the rank is taken.
  void Join(uint32_t rank, const NewStream& connection);
  void Run() override;

  // Every sum so far is in the kernel's hands.
  bool IsFlushed() const { return LeastSent() == summed_; }
  // Of each rank's tensors, and not of barriers or of measuring the network.
  uint64_t BytesSummed() const { return tensor_bytes_; }
  // The ranks sent different headers. Nothing more is summed; the ranks work out who is to blame.
  bool IsJammed() const { return jammed_; }

 private:
  struct Member {
    std::unique_ptr<Stream> stream;
    Ring ring;
    uint64_t received = 0;
    uint64_t sent = 0;

    bool IsPresent() const { return stream && !stream->HungUp(); }
  };

  bool Receive();
  bool Sum();
  bool StartShard();
  bool Send();
  bool SendSharedPages();
  uint64_t LeastSent() const;

  size_t capacity_;
  std::function<void()> on_end_;
  std::vector<Member> members_;
  Ring sums_;
  std::vector<const std::byte*> inputs_;
  Signature signature_;
  uint64_t summed_ = 0;
  uint64_t shard_end_ = 0;
  uint64_t tensor_bytes_ = 0;
  bool jammed_ = false;
};

}  // namespace shunter::reduce
