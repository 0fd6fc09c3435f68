#pragma once

#include <string>

#include "executor/executor.h"
#include "jobs/lifecycle.h"
#include "store/store.h"

namespace shunter::jobs {

// Loads a run record and its job. Damage to either is no error, since it must hold up no other job.
// A job whose run record is damaged gets the verdict that it has failed. One that is itself
// damaged, or was deleted, comes back cancelled and without a name, so that its attempt is cleared
// away.
StatusOr<JobRecord> LoadJob(const store::Snapshot& snapshot, const std::string& run_name,
                            executor::Executor& executor);

}  // namespace shunter::jobs
