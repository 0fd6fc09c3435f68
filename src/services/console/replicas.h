#pragma once

#include "services/console/shown_job.h"
#include "services/console/usage_cache.h"

namespace shunter::console {

// Adds `replicas`, `replicaNames` and `stopping` to a job's page. The last says why the replicas
// of a job that is still running are being stopped, or is "".
void AddReplicas(const Parts& parts, UsageCache& usage, const ShownJob& job, Json& page);

}  // namespace shunter::console
