#pragma once

#include <string>

#include "base/status.h"
#include "node/keeper/attempt_plan.h"

namespace shunter::node {

// The keeper and its supervisors are started with this descriptor, beside the standard three.
inline constexpr int kAttemptLockFd = 3;

// The keeper is the detached process behind one attempt. It makes the network, runs the relay,
// starts each replica's supervisor in a sandbox, and returns when all have ended. SIGTERM stops
// them. `program` is the supervisor program, which is also this one.
Status KeepAttempt(const std::string& program, const AttemptFolder& folder);

}  // namespace shunter::node
