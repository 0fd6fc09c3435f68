#pragma once

#include <optional>

#include "api/store/store.h"
#include "services/jobs/job_service.h"
#include "services/logs/parts.h"

namespace shunter::jobs {

bool IsJob(const rpc::Caller& caller);

// The job whose log a caller's entries join. Nothing for a caller that is no job.
StatusOr<std::optional<logs::CallingJob>> CallingJobOf(const rpc::Caller& caller,
                                                       const JobService& jobs, store::Store& store,
                                                       const StateFolder& state);

// If the caller is a job, its logs hide `secret` once this has returned.
Status MaskInLogsOf(const rpc::Caller& caller, std::string_view secret, store::Store& store,
                    const StateFolder& state);

}  // namespace shunter::jobs
