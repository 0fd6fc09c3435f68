#pragma once

#include <string>

#include "google/cloud/aiplatform/v1/model.pb.h"
#include "node/serving/plan.h"
#include "services/jobs/machine.h"

namespace shunter::models {

// On a custom job that serves a model: "true" if for a batch, or else the id of its endpoint.
inline constexpr std::string_view kBatchLabel = "shunter_batch_prediction";
inline constexpr std::string_view kEndpointLabel = "shunter_endpoint";

struct ServingJob {
  // A stored location.
  std::string parent;
  std::string display_name;
  vertex::ModelContainerSpec container;
  // The model's folder, or "".
  std::string files;
  vertex::MachineSpec machine;
  int replicas = 1;
  std::string service_account;
  std::string endpoint_id = "0";
  std::string deployed_model_id = "0";
  // What the container says is filled in.
  serving::Plan plan;
};

// The custom job that runs a model's server, with the variables that Vertex gives one.
StatusOr<vertex::CustomJob> CustomJobFor(ServingJob job, const jobs::Machine& machine);

// "sklearn" for Google's prebuilt .../prediction/sklearn-cpu.1-5; "" for an image of the user's.
std::string PrebuiltFrameworkOf(std::string_view image);

}  // namespace shunter::models
