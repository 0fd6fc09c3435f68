#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>

namespace shunter::reduce {

// A window waits in the kernel's socket buffers. The rings need only make system calls worth their
// cost, and are kept small enough to stay in the cache together.
inline size_t RingCapacity(size_t rings) {
  constexpr size_t kAllRings = size_t{2} << 20U;
  return std::clamp(std::bit_floor(kAllRings / rings), size_t{64} << 10U, size_t{256} << 10U);
}

// Holds the latest bytes of a stream: byte p lies at p % capacity.
class Ring {
 public:
  // The bytes from one position to another: two pieces if they wrap around.
  struct Pieces {
    std::array<iovec, 2> pieces;

    // NOLINTNEXTLINE(google-explicit-constructor)
    operator std::span<const iovec>() const {
      return std::span(pieces).first(pieces[1].iov_len == 0 ? 1 : 2);
    }
  };

  Ring() = default;
  explicit Ring(size_t capacity)
      : capacity_(capacity), bytes_(static_cast<std::byte*>(operator new(capacity, kPage))) {}

  size_t Capacity() const { return capacity_; }
  std::byte* At(uint64_t position) const { return bytes_.get() + position % capacity_; }
  size_t ToWrap(uint64_t position) const { return capacity_ - position % capacity_; }

  Pieces Range(uint64_t from, uint64_t to) const {
    const size_t first = std::min(to - from, ToWrap(from));
    return {{iovec{.iov_base = At(from), .iov_len = first},
             iovec{.iov_base = At(0), .iov_len = to - from - first}}};
  }

  void Write(uint64_t position, const void* from, size_t bytes) const {
    const size_t first = std::min(bytes, ToWrap(position));
    std::memcpy(At(position), from, first);
    std::memcpy(At(0), static_cast<const std::byte*>(from) + first, bytes - first);
  }

  void Read(uint64_t position, void* to, size_t bytes) const {
    const size_t first = std::min(bytes, ToWrap(position));
    std::memcpy(to, At(position), first);
    std::memcpy(static_cast<std::byte*>(to) + first, At(0), bytes - first);
  }

 private:
  static constexpr std::align_val_t kPage{4096};

  struct Free {
    void operator()(std::byte* bytes) const { operator delete(bytes, kPage); }
  };

  size_t capacity_ = 0;
  std::unique_ptr<std::byte, Free> bytes_;
};

}  // namespace shunter::reduce
