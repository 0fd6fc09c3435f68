#pragma once

#include <string>
#include <vector>

#include "services/tracking/tensorboard/kinds.h"

namespace shunter::console {

// The series of scalars that the experiment's run with the stored name `run` has logged.
StatusOr<std::vector<tensorboard::Series>> ScalarSeriesOf(const store::Snapshot& snapshot,
                                                          const std::string& run);

}  // namespace shunter::console
