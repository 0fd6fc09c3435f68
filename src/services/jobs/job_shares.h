#pragma once

#include <vector>

#include "api/spec/job_shape.h"
#include "node/shares.h"
#include "proto/config.pb.h"

namespace shunter::jobs {

// What the nfsMounts and lustreMounts of all the job's pools ask for. INVALID_ARGUMENT if the
// executor cannot give one.
StatusOr<std::vector<node::Share>> SharesOf(const vertex::CustomJobSpec& spec,
                                            const Config& config);

}  // namespace shunter::jobs
