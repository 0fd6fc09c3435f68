#pragma once

#include "base/status.h"
#include "node/attempt_spec.h"

// The agent is what every executor starts. On this machine one agent runs a whole gang; an engine
// starts one for each replica. It claims its replicas, learns the gang's addresses, runs the relay
// and a supervisor for each replica, and stops them when the stop file appears. It needs only the
// attempt's folder, so a job outlasts the service and the engine's own controller.
namespace shunter::node {

// The agent of a whole gang is started with the attempt's lock as this descriptor.
inline constexpr int kAttemptLockFd = 3;

// On an engine it runs the replica at `first` in the gang, plus the number in `index_variable` if
// that is named. The image's entry point may be appended.
Strings AgentCommand(const AttemptSpec& spec, size_t first = 0,
                     const std::string& index_variable = "");

struct AgentArguments {
  std::string folder;
  // Of its first replica in the gang.
  int64_t index = 0;
  Strings entrypoint;
};

// Takes the words of that command after the mode.
StatusOr<AgentArguments> ParseAgentArguments(const Strings& words);

// The exit code is 0 whatever the replica's command did, so that an engine acts only when a replica
// is lost.
StatusOr<int> RunAgent(const AgentArguments& arguments);

}  // namespace shunter::node
