#pragma once

#include <string>
#include <vector>

#include "api/spec/nas_shape.h"
#include "api/store/store.h"

// What a new NAS job takes from an earlier one. It keeps copies, so that one can be deleted.
namespace shunter::tuning {

// If `job` resumes another in the location `parent`, gives it what it left out of that one's
// specification, and returns the trials to start from.
StatusOr<std::vector<vertex::Trial>> Resume(const store::Snapshot& snapshot,
                                            const std::string& parent, vertex::NasJob& job);

// The trials that the retrain flags of `job` list, in their order. There are none if it has no such
// flags, or if no job of this project and space wrote to the folder that they name.
StatusOr<std::vector<vertex::Trial>> TrialsToRetrain(const store::Snapshot& snapshot,
                                                     const std::string& parent,
                                                     const vertex::NasJob& job);

}  // namespace shunter::tuning
