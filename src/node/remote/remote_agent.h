#pragma once

#include <string>

#include "node/agent/agent.h"

namespace shunter::remote {

// Runs one replica on a machine that shares no folder with the service: it copies the attempt here,
// mounts the buckets, runs the ordinary agent, and keeps the two copies in step until the service
// has everything. It takes the arguments of node::RemoteCommand(), and returns the agent's status.
StatusOr<int> RunRemoteAgent(const node::AgentArguments& arguments);

// `command`, which gets `signal` when the thread that starts it ends, however it ends.
Strings TiedToParent(const std::string& program, int signal, const Strings& command);
Status ExecTiedToParent(const Strings& arguments);

}  // namespace shunter::remote
