#pragma once

#include <string>

#include "node/attempt_spec.h"
#include "node/remote/machine_folder.h"
#include "node/remote/service_link.h"

namespace shunter::remote {

// Lays the attempt out on this machine, with this machine's paths, for an ordinary agent to run.
// The buckets are to be shown at the spec's `buckets_folder`.
StatusOr<node::AttemptSpec> LayOutAttempt(const Ticket& ticket, const Welcome& welcome,
                                          const MachineFolder& machine,
                                          const std::string& own_address);

// Returns the path of this machine's copy, which is fetched once.
StatusOr<std::string> FetchProgram(const Program& program, const MachineFolder& machine,
                                   ServiceLink& link);

// Adds a line to the replica's log.
void Warn(const node::AttemptSpec& spec, const std::string& replica, std::string_view text);

}  // namespace shunter::remote
