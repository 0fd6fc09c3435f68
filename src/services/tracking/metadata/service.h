#pragma once

#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "api/store/list.h"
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

// Stores, schemas, artifacts, executions and contexts.
void AddNodeMethods(const Parts& parts, rpc::MethodTable& methods);
// Making edges, and following them.
void AddLineageMethods(const Parts& parts, rpc::MethodTable& methods);

// in_context(NAME), parent_contexts:NAME and child_contexts:NAME.
store::LinkTerms EdgeTerms(store::Store* store);

}  // namespace shunter::metadata
