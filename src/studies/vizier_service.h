#pragma once

#include "projects/projects.h"
#include "rpc/method_table.h"
#include "store/store.h"

namespace shunter::studies {

// Vertex's VizierService. Each request stores what it changed. The last few studies stay in memory
// too, so nothing else may write to them.
void AddVizierMethods(store::Store* store, projects::Projects* projects, rpc::MethodTable& methods);

}  // namespace shunter::studies
