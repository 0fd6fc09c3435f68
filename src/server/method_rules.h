#pragma once

#include "api/rpc/method_table.h"
#include "api/store/store.h"
#include "base/json.h"

// Who may call each method. The table is in method_rules.cc.
namespace shunter::server {

// Puts the check of its rule before each method, and has the method act for its caller.
void GuardMethods(store::Store* store, rpc::MethodTable& methods);

// By each method's name: "members", "owner", "administrators", or "undeclared" for one that changes
// something and has no rule, and so is for administrators.
Json DescribeMethodRules(const rpc::MethodTable& methods);
const char* NameOf(rpc::Allowed allowed);

}  // namespace shunter::server
