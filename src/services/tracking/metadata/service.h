#pragma once

#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "api/store/store.h"
#include "services/projects/projects.h"

// Vertex's MetadataService.
namespace shunter::metadata {

struct Parts {
  store::Store* store;
  projects::Projects* projects;
};

inline std::string MethodName(std::string_view name) {
  return Format("google.cloud.aiplatform.v1.MetadataService/{}", name);
}

// Stores, artifacts, executions and contexts.
void AddNodeMethods(const Parts& parts, rpc::MethodTable& methods);
void AddSchemaMethods(const Parts& parts, rpc::MethodTable& methods);
// Making edges, and following them.
void AddLineageMethods(const Parts& parts, rpc::MethodTable& methods);

}  // namespace shunter::metadata
