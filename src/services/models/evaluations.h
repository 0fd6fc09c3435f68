#pragma once

#include "api/rpc/method_table.h"
#include "api/store/store.h"

namespace shunter::models {

// ModelService's methods for evaluations and their slices. They are stored under the names that
// they are given: MODEL@VERSION_ID/evaluations/ID.
void AddEvaluationMethods(store::Store* store, rpc::MethodTable& methods);

}  // namespace shunter::models
