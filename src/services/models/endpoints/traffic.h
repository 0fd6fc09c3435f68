#pragma once

#include <cstdint>
#include <string>

#include "api/spec/job_shape.h"
#include "base/status.h"
#include "google/cloud/aiplatform/v1/endpoint.pb.h"

namespace shunter::models {

// Percentages, by the ids of deployed models.
using TrafficSplit = google::protobuf::Map<std::string, int32_t>;

// In a request to deploy, it stands for the model that is being deployed.
inline constexpr const char* kNewcomer = "0";

bool IsDeployed(const vertex::Endpoint& endpoint, const std::string& id);

// It must be empty, or give exactly 100 to the endpoint's models and `newcomer`.
Status CheckSplit(const vertex::Endpoint& endpoint, const TrafficSplit& split,
                  const std::string& newcomer = "");

// Gives the endpoint the split that came with the model `id`. That model also gets the share of any
// that has left while it started.
void ApplySplit(const TrafficSplit& split, const std::string& id, vertex::Endpoint& endpoint);

// The model that gets a request, by a random `draw`. "" if none has traffic.
std::string PickByTraffic(const TrafficSplit& split, uint64_t draw);

}  // namespace shunter::models
