#pragma once

#include <semaphore.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/file.h"
#include "reduce/client/network.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// The memory that the ranks of one machine share. It has no name, so it ends with the last of them.
// Each rank has a few inbox slots, and there is one ring of result slots. A slot holds a segment.
class SharedMemory {
 public:
  static constexpr uint64_t kInboxSlots = 4;

  struct Shape {
    uint64_t ranks = 1;
    uint64_t segment_bytes = 0;
    uint64_t result_slots = 0;
  };

  // Counts of segments, over all operations. Only the rank itself raises them.
  struct alignas(kUnit) Rank {
    std::atomic<uint64_t> queued = 0;
    std::atomic<uint64_t> written = 0;
    std::atomic<uint64_t> combined = 0;
    // Only the leader's counts: those whose result has come from the other machines.
    std::atomic<uint64_t> exchanged = 0;
    std::atomic<uint64_t> read = 0;
    // Of the segment in each inbox slot.
    std::array<Signature, kInboxSlots> signatures{};
    // Wakes its thread.
    sem_t bell{};
  };

  // The leader makes it, and the others open its File().
  explicit SharedMemory(const Shape& shape);
  explicit SharedMemory(Fd file);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  const Fd& File() const { return file_; }
  const Shape& Size() const { return shape_; }
  std::span<Rank> Ranks() const;
  std::byte* Inbox(size_t rank, uint64_t segment) const;
  std::byte* Result(uint64_t segment) const;

  // The leader's figures, which the other ranks only describe.
  void Publish(const Network& network) const;
  Network Published() const;

 private:
  struct Head;

  Head& Front() const;
  std::byte* Slot(uint64_t number) const;
  uint64_t SlotOffset(uint64_t number) const;
  uint64_t Bytes() const { return SlotOffset(shape_.ranks * kInboxSlots + shape_.result_slots); }
  void Map();

  Fd file_;
  Shape shape_;
  std::byte* start_ = nullptr;
};

}  // namespace shunter::reduce
