#include "reduce/lanes.h"

namespace shunter::reduce {

// A group's id is random, so the first lanes of different groups fall on different loops.
size_t Lanes::LoopOf(const Hello& hello) const {
  return (hello.group.front() + hello.lane) % loops_.size();
}

void Lanes::Add(const Hello& hello, NewStream connection) {
  const size_t loop = LoopOf(hello);
  loops_[loop]->Post(
      [this, loop, hello, held = std::move(connection)] { AddOnLoop(loop, hello, held); });
}

void Lanes::AddOnLoop(size_t loop, const Hello& hello, const NewStream& connection) {
  const Key key(hello.group, hello.size, hello.epoch, hello.lane);
  std::unique_ptr<Lane>& lane = lanes_[loop][key];
  if (!lane) {
    lane = std::make_unique<Lane>(*loops_[loop], hello.size, [this, loop, key, hello] {
      const auto ended = lanes_[loop].extract(key);
      if (on_end_) on_end_(hello, *ended.mapped());
    });
  }
  lane->Join(hello.rank, connection);
}

bool Lanes::AreFlushed() const {
  bool flushed = true;
  for (size_t loop = 0; loop < loops_.size(); ++loop) {
    loops_[loop]->Call([&] {
      for (const auto& [key, lane] : lanes_[loop]) flushed = flushed && lane->IsFlushed();
    });
  }
  return flushed;
}

uint64_t Lanes::BytesSummed() const {
  uint64_t bytes = 0;
  for (const auto& of_loop : lanes_) {
    for (const auto& [key, lane] : of_loop) bytes += lane->BytesSummed();
  }
  return bytes;
}

}  // namespace shunter::reduce
