#include "reduce/client/memory_pipe.h"

#include "reduce/ring.h"

namespace shunter::reduce {
namespace {

// One end, and the bytes on their way to it.
struct PipeSide {
  Task* owner = nullptr;
  bool hung_up = false;
  Ring ring{RingCapacity(2)};
  uint64_t written = 0;
  uint64_t read = 0;

  size_t Unread() const { return written - read; }
  size_t Room() const { return ring.Capacity() - Unread(); }
};

using PipeSides = std::array<PipeSide, 2>;

class PipeEnd final : public Stream {
 public:
  PipeEnd(Task& owner, std::shared_ptr<PipeSides> sides, size_t side)
      : sides_(std::move(sides)), own_(sides_->at(side)), other_(sides_->at(1 - side)) {
    own_.owner = &owner;
    owner.Schedule();
  }
  ~PipeEnd() override { HangUp(); }

  size_t Receive(std::span<const iovec> pieces) override {
    const uint64_t start = own_.read;
    for (const iovec& piece : pieces) {
      const size_t bytes = std::min(piece.iov_len, Waiting());
      own_.ring.Read(own_.read, piece.iov_base, bytes);
      own_.read += bytes;
    }
    return Announced(own_.read - start);
  }

  size_t Send(std::span<const iovec> pieces) override {
    if (HungUp()) return 0;
    const uint64_t start = other_.written;
    for (const iovec& piece : pieces) {
      const size_t bytes = std::min(piece.iov_len, other_.Room());
      other_.ring.Write(other_.written, piece.iov_base, bytes);
      other_.written += bytes;
    }
    return Announced(other_.written - start);
  }

  size_t Waiting() override { return own_.hung_up ? 0 : own_.Unread(); }
  bool MayReceive() const override { return !own_.hung_up && own_.Unread() > 0; }
  bool MaySend() const override { return !HungUp() && other_.Room() > 0; }
  bool HungUp() const override { return own_.hung_up || other_.hung_up; }
  bool SawLoss() override { return false; }

  void HangUp() override {
    own_.hung_up = true;
    own_.owner = nullptr;
    if (other_.owner != nullptr) other_.owner->Schedule();
  }

 private:
  size_t Announced(size_t bytes) const {
    if (bytes > 0 && other_.owner != nullptr) other_.owner->Schedule();
    return bytes;
  }

  std::shared_ptr<PipeSides> sides_;
  PipeSide& own_;
  PipeSide& other_;
};

}  // namespace

std::array<NewStream, 2> MemoryPipe() {
  const auto sides = std::make_shared<PipeSides>();
  const auto end = [&sides](size_t side) -> NewStream {
    return [sides, side](Task& owner) { return std::make_unique<PipeEnd>(owner, sides, side); };
  };
  return {end(0), end(1)};
}

}  // namespace shunter::reduce
