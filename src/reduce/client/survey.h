#pragma once

#include <set>
#include <vector>

#include "reduce/client/agreement.h"
#include "reduce/client/network.h"
#include "reduce/client/router.h"

namespace shunter::reduce {

// Measures the network through a paused router, and plans for it. All leaders make the same calls,
// and get the same figures. A reducer that fails any of them meanwhile is marked as lost.
class Surveyor {
 public:
  Surveyor(Mesh& mesh, Router& router, Agreement& agreement)
      : mesh_(mesh), router_(router), agreement_(agreement), machines_(mesh.Where().Machines()) {}

  // Times all-reduces through each of `subjects` alone.
  void Measure(const std::set<size_t>& subjects, Network& network);
  // Opens the links that `network` calls for, and sets their windows.
  Plan PlanFor(Network& network);

 private:
  // Thrown on every leader at once.
  struct LostReducer : std::exception {};

  template <typename Function>
  bool UnlessLost(Capacity& capacity, const Function& function);
  void MeasureWithLanes(size_t subject, Capacity& capacity);
  double Bandwidth(size_t subject, uint32_t lanes, Capacity& capacity);
  std::vector<Route> Open(size_t subject, uint32_t lanes, Capacity& capacity);
  Nanos Time(const Plan& plan, size_t subject, uint64_t bytes);
  bool Await(const Request& probe, size_t subject) const;
  Nanos Longest(Nanos time);

  Mesh& mesh_;
  Router& router_;
  Agreement& agreement_;
  uint32_t machines_;
  std::vector<std::byte> zeros_;
};

// What `bandwidth` carries in `time`, within bounds.
uint64_t BytesIn(Nanos time, double bandwidth, uint64_t least, uint64_t most);

}  // namespace shunter::reduce
