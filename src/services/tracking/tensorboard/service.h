#pragma once

#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "api/store/store.h"
#include "services/projects/projects.h"
#include "services/tracking/tensorboard/blobs.h"

// Vertex's TensorboardService.
namespace shunter::tensorboard {

struct Parts {
  store::Store* store;
  projects::Projects* projects;
  Blobs blobs;
};

inline std::string MethodName(std::string_view name) {
  return Format("google.cloud.aiplatform.v1.TensorboardService/{}", name);
}

// Tensorboards, experiments, runs and series.
void AddResourceMethods(const Parts& parts, rpc::MethodTable& methods);
// The points of series.
void AddDataMethods(const Parts& parts, rpc::MethodTable& methods);

}  // namespace shunter::tensorboard
