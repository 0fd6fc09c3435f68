#pragma once

#include <string>

#include "api/store/store.h"
#include "executor/executor.h"
#include "services/jobs/lifecycle.h"

namespace shunter::jobs {

Status PutJob(store::Transaction& transaction, const JobRecord& record);

// Loads a run record and its job. Damage to either is no error, since it must hold up no other job:
// this one gets the verdict that it has failed. A job that was deleted just after its end comes
// back cancelled, so that its attempt is cleared away.
StatusOr<JobRecord> LoadJob(const store::Snapshot& snapshot, const std::string& run_name,
                            executor::Executor& executor);

}  // namespace shunter::jobs
