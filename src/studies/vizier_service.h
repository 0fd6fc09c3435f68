#pragma once

#include "projects/projects.h"
#include "rpc/method_table.h"
#include "store/store.h"

namespace shunter::studies {

// Vertex's VizierService. It keeps nothing in memory: each request reads the study and stores what
// it changed.
void AddVizierMethods(store::Store* store, projects::Projects* projects, rpc::MethodTable& methods);

}  // namespace shunter::studies
