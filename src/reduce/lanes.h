#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "reduce/lane.h"

namespace shunter::reduce {

// Sorts admitted connections into lanes. A lane lives on one loop, so summing takes no lock, and a
// group's lanes are spread over all of them.
class Lanes {
 public:
  // Called on the lane's loop, with the hello of the first rank to join it.
  using OnEnd = std::function<void(const Hello&, const Lane&)>;

  // The loops must be stopped before this is destroyed.
  Lanes(const Loops& loops, OnEnd on_end)
      : loops_(loops), on_end_(std::move(on_end)), lanes_(loops.size()) {}

  size_t LoopOf(const Hello& hello) const;
  // From any thread.
  void Add(const Hello& hello, NewStream connection);
  // From a thread that is not a loop's.
  bool AreFlushed() const;
  // Of the lanes that have not ended, once the loops are stopped.
  uint64_t BytesSummed() const;

 private:
  using Key = std::tuple<Token, uint32_t, uint32_t, uint32_t>;

  void AddOnLoop(size_t loop, const Hello& hello, const NewStream& connection);

  const Loops& loops_;
  OnEnd on_end_;
  std::vector<std::map<Key, std::unique_ptr<Lane>>> lanes_;
};

}  // namespace shunter::reduce
