#pragma once

#include "api/rpc/method_table.h"
#include "api/store/store.h"
#include "services/projects/projects.h"

namespace shunter::studies {

// Vertex's VizierService. Each request stores what it changed. The last 16 studies stay in memory
// too, so nothing else may write to them.
void AddVizierMethods(store::Store* store, projects::Projects* projects, rpc::MethodTable& methods);

}  // namespace shunter::studies
