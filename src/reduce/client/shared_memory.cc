#include "reduce/client/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "reduce/error.h"

// The file holds its head, then the ranks, and from the next page on the slots.
namespace shunter::reduce {

struct alignas(kUnit) SharedMemory::Head {
  Shape shape;
  std::atomic<size_t> subjects = 0;
  std::array<std::atomic<double>, 1 + kMaxReducers> bandwidths{};
  std::array<std::atomic<uint32_t>, 1 + kMaxReducers> lanes{};
};

SharedMemory::SharedMemory(const Shape& shape)
    : file_(memfd_create("shunter-reduce", MFD_CLOEXEC)), shape_(shape) {
  if (!file_.IsOpen() || ftruncate(file_.Get(), static_cast<off_t>(Bytes())) != 0)
    throw FailedCall("Cannot make {} bytes of shared memory", Bytes());
  Map();
  std::construct_at(&Front())->shape = shape_;
  for (Rank& rank : Ranks()) sem_init(&std::construct_at(&rank)->bell, /*pshared=*/1, 0);
}

SharedMemory::SharedMemory(Fd file) : file_(std::move(file)) {
  if (pread(file_.Get(), &shape_, sizeof shape_, 0) != sizeof shape_)
    throw FailedCall("Cannot read the machine's shared memory");
  Map();
}

SharedMemory::~SharedMemory() { munmap(start_, Bytes()); }

void SharedMemory::Map() {
  void* start = mmap(nullptr, Bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file_.Get(), 0);
  if (start == MAP_FAILED) throw FailedCall("Cannot map {} bytes of shared memory", Bytes());
  start_ = static_cast<std::byte*>(start);
}

SharedMemory::Head& SharedMemory::Front() const { return *reinterpret_cast<Head*>(start_); }

void SharedMemory::Publish(const Network& network) const {
  for (size_t subject = 0; subject < network.size(); ++subject) {
    Front().bandwidths.at(subject) = network[subject].bandwidth;
    Front().lanes.at(subject) = network[subject].lanes;
  }
  Front().subjects = network.size();
}

Network SharedMemory::Published() const {
  Network network;
  for (size_t subject = 0; subject < Front().subjects; ++subject)
    network.push_back(
        {.bandwidth = Front().bandwidths.at(subject), .lanes = Front().lanes.at(subject)});
  return network;
}

std::span<SharedMemory::Rank> SharedMemory::Ranks() const {
  return {reinterpret_cast<Rank*>(start_ + sizeof(Head)), shape_.ranks};
}

std::byte* SharedMemory::Inbox(size_t rank, uint64_t segment) const {
  return Slot(rank * kInboxSlots + segment % kInboxSlots);
}

std::byte* SharedMemory::Result(uint64_t segment) const {
  return Slot(shape_.ranks * kInboxSlots + segment % shape_.result_slots);
}

std::byte* SharedMemory::Slot(uint64_t number) const { return start_ + SlotOffset(number); }

uint64_t SharedMemory::SlotOffset(uint64_t number) const {
  constexpr uint64_t kPage = 4096;
  return ((sizeof(Head) + shape_.ranks * sizeof(Rank)) / kPage + 1) * kPage +
         number * shape_.segment_bytes;
}

}  // namespace shunter::reduce
