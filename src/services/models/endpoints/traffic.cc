#include "services/models/endpoints/traffic.h"

namespace shunter::models {
namespace {

constexpr int kAllTraffic = 100;

}  // namespace

bool IsDeployed(const vertex::Endpoint& endpoint, const std::string& id) {
  return std::ranges::count(endpoint.deployed_models(), id, &vertex::DeployedModel::id) > 0;
}

Status CheckSplit(const vertex::Endpoint& endpoint, const TrafficSplit& split,
                  const std::string& newcomer) {
  int64_t total = 0;
  for (const auto& [id, share] : split) {
    const bool is_newcomer = !newcomer.empty() && (id == kNewcomer || id == newcomer);
    if (!is_newcomer && !IsDeployed(endpoint, id))
      return InvalidArgument("trafficSplit names {}, which is no model of the endpoint.",
                             Quoted(id));
    if (share < 0) return InvalidArgument("trafficSplit gives {} a negative share.", id);
    total += share;
  }
  if (split.empty() || total == kAllTraffic) return OkStatus();
  return InvalidArgument("The shares in trafficSplit add up to {}, and must add up to 100.", total);
}

void ApplySplit(const TrafficSplit& split, const std::string& id, vertex::Endpoint& endpoint) {
  if (split.empty()) return;
  endpoint.clear_traffic_split();
  for (const auto& [named, share] : split)
    (*endpoint.mutable_traffic_split())[IsDeployed(endpoint, named) ? named : id] += share;
}

std::string PickByTraffic(const TrafficSplit& split, uint64_t draw) {
  auto left = static_cast<int>(draw % kAllTraffic);
  for (const auto& [id, share] : split) {
    left -= share;
    if (left < 0) return id;
  }
  return "";
}

}  // namespace shunter::models
