#pragma once

#include <string>

#include "base/status.h"
#include "executor/process/attempt_folder.h"

namespace shunter::executor {

// The descriptors that the keeper and the supervisors are started with, beside the standard three.
inline constexpr int kAttemptLockFd = 3;
inline constexpr int kLifelineFd = 4;

// The keeper is the detached process behind one attempt. It makes the network, runs the relay,
// starts each replica's supervisor in a sandbox, and returns when all have ended. SIGTERM stops
// them. `program` is the supervisor program, which is also this one.
Status KeepAttempt(const std::string& program, const AttemptFolder& folder);

}  // namespace shunter::executor
