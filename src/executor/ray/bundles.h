#pragma once

#include <string>

#include "base/json.h"
#include "executor/ray/machine_list.h"
#include "node/gang.h"

namespace shunter::executor {

// What Ray is asked for: a bundle of resources for each replica, with the nodes that it may go to.
struct RayBundles {
  // Empty while some replica has no machine to go to.
  Json list = Json::array();
  std::string strategy;
  // Why it is empty.
  std::string lack;
};

RayBundles PlanBundles(const node::Gang& gang, const RayMachines& machines);

}  // namespace shunter::executor
