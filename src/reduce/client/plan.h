#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Who sums which part of a tensor. Every leader works this out alone, and gets the same answer.
namespace shunter::reduce {

struct Route {
  size_t link = 0;
  // In proportion to the other routes'.
  uint32_t weight = 1;
};

struct Plan {
  std::vector<Route> routes;
  // A tensor too small to give every route this many bytes goes to only some.
  uint64_t least_shard = 1024;
};

struct Piece {
  size_t link = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;

  bool operator==(const Piece&) const = default;
};

// At least one piece, and at most one for each route. They cover the tensor in order.
std::vector<Piece> Divide(const Plan& plan, uint64_t position, uint64_t bytes);

// The split of a tensor under which reducers and workers finish together.
struct Shares {
  std::vector<double> reducers;
  // Of all the workers together.
  double workers = 0;
  // Bytes of tensor a second.
  double rate = 0;
};

// The bandwidths are of each machine's link, in bytes a second each way.
Shares BestShares(uint32_t machines, double worker_bandwidth, std::span<const double> reducers);

// What a worker's link carries for each byte that the workers sum themselves.
inline double RingFactor(uint32_t machines) { return 2.0 * (machines - 1) / machines; }

// Measurements this close are taken to be of like machines, and all become their median.
std::vector<double> Levelled(std::vector<double> bandwidths);
inline constexpr double kLikeBandwidth = 0.8;

}  // namespace shunter::reduce
