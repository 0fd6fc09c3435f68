#pragma once

#include "services/tuning/tuning_service.h"

namespace shunter::tuning {

// CreateNasJob and the NasTrialDetail methods of Vertex's JobService. `service` runs the jobs.
void AddNasMethods(const Parts& parts, const jobs::JobService* jobs, const TuningService* service,
                   rpc::MethodTable& methods);

}  // namespace shunter::tuning
