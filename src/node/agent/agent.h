#pragma once

#include "base/status.h"
#include "node/agent/attempt_spec.h"

// The agent is what an engine starts in place of a replica's command. It claims the replica, waits
// for the whole gang, runs the relay and the supervisor, and watches for the stop file. It needs
// only the attempt's folder, so a job outlasts the service and the engine's own controller.
namespace shunter::node {

// Runs the replica at `first` in the gang, plus the number in `index_variable` if that is named.
// The image's entry point may be appended.
Strings AgentCommand(const AttemptSpec& spec, size_t first, const std::string& index_variable = "");
// `arguments` are the words of that command after the mode. The exit code is 0 whatever the
// replica's command did, so that an engine acts only when a replica is lost.
StatusOr<int> RunAgent(const Strings& arguments);

}  // namespace shunter::node
