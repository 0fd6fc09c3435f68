#include "reduce/client/plan.h"

#include <algorithm>
#include <numeric>

#include "reduce/wire.h"

namespace shunter::reduce {
namespace {

uint64_t Scaled(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<uint64_t>(static_cast<unsigned __int128>(value) * numerator / denominator);
}

uint64_t TotalWeight(std::span<const Route> routes) {
  uint64_t total = 0;
  for (const Route& route : routes) total += route.weight;
  return total;
}

// Deals `count` equal parts to routes with chances that follow their weights. The deal turns with
// the position, so that a run of small tensors loads all of them.
std::vector<Route> Sample(std::span<const Route> routes, uint64_t count, uint64_t position) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const uint64_t total = TotalWeight(routes);
  uint64_t point = Scaled(total, (position / kUnit * kGoldenRatio) >> 32U, uint64_t{1} << 32U);
  uint64_t reach = 0;
  std::vector<Route> chosen;
  for (const Route& route : routes) {
    reach += route.weight * count;
    uint32_t parts = 0;
    for (; point < reach; point += total) ++parts;
    if (parts > 0) chosen.push_back({.link = route.link, .weight = parts});
  }
  return chosen;
}

}  // namespace

std::vector<Piece> Divide(const Plan& plan, uint64_t position, uint64_t bytes) {
  const uint64_t parts = std::max<uint64_t>(bytes / plan.least_shard, 1);
  const std::vector<Route> routes =
      parts < plan.routes.size() ? Sample(plan.routes, parts, position) : plan.routes;
  const uint64_t total = TotalWeight(routes);
  std::vector<Piece> pieces;
  uint64_t weight = 0;
  uint64_t offset = 0;
  for (const Route& route : routes) {
    weight += route.weight;
    const uint64_t end = std::min(bytes, Padded(Scaled(bytes, weight, total)));
    if (end > offset)
      pieces.push_back({.link = route.link, .offset = offset, .bytes = end - offset});
    offset = end;
  }
  if (pieces.empty()) pieces.push_back({.link = routes.front().link});
  return pieces;
}

// With a share x on the reducers, their links carry machines * x between them, and a worker's
// carries x + ring * (1 - x). The best x makes both take the same time.
Shares BestShares(uint32_t machines, double worker_bandwidth, std::span<const double> reducers) {
  const double ring = RingFactor(machines);
  const double total = std::accumulate(reducers.begin(), reducers.end(), 0.0);
  constexpr double kRoundingError = 1e-9;
  double x = ring * total / (machines * worker_bandwidth + (ring - 1) * total);
  if (x > 1 - kRoundingError) x = 1;
  Shares shares{.workers = 1 - x, .rate = worker_bandwidth / (x + ring * (1 - x))};
  for (const double bandwidth : reducers)
    shares.reducers.push_back(x == 0 ? 0 : x * bandwidth / total);
  return shares;
}

std::vector<double> Levelled(std::vector<double> bandwidths) {
  std::vector<double*> order;
  order.reserve(bandwidths.size());
  for (double& bandwidth : bandwidths) order.push_back(&bandwidth);
  std::ranges::sort(order, [](const double* a, const double* b) { return *a > *b; });
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && *order[end] >= kLikeBandwidth * *order[first]) ++end;
    const double median = *order[(first + end - 1) / 2];
    for (size_t i = first; i < end; ++i) *order[i] = median;
  }
  return bandwidths;
}

}  // namespace shunter::reduce
