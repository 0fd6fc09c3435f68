#pragma once

#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "api/rpc/rest_gateway.h"
#include "api/store/list.h"

namespace shunter::models {

std::string ModelMethod(std::string_view name);

// Lets a filter say `TERM=ID`, as Vertex's lists of models and endpoints do.
store::LinkTerms IdTerm(std::string term);

// ModelService's methods that read and change what is known of models, and touch no files.
void AddModelMethods(store::Store* store, rpc::MethodTable& methods);
// The route that tells where a version's files are.
void AddRoutes(rpc::RestGateway& rest);

}  // namespace shunter::models
