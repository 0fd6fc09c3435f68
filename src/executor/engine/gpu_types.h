#pragma once

#include <set>
#include <string>

#include "node/gang.h"

// Chooses among a site's names for its GPUs, such as "tesla_t4" or "NVIDIA-A100-SXM4-80GB".
namespace shunter::executor {

// Whether it is the model that is wanted: not a MIG slice of it, nor one with less memory.
bool NamesAccelerator(std::string_view type, const node::Resources& wanted);

// The types to ask for, best first, with "" for any GPU. Another model stands in for one that
// Vertex rents, and a slice only as the last resort. Nothing stands in for a card that the user has
// named, unless the site names no types.
Strings GpuTypesToTry(const std::set<std::string>& types, const node::Resources& wanted);

// For a request that gets another GPU than it names; "" if it does not, or the site names no types.
std::string StandInNotice(const std::set<std::string>& types, std::string_view chosen,
                          const node::Resources& wanted);

}  // namespace shunter::executor
