#pragma once

#include <string>

#include "node/agent/placement.h"
#include "node/supervisor/replica_status.h"

// The steps from a placed agent to its running supervisors.
namespace shunter::node {

// A supervisor is started with this descriptor, which becomes readable when it is to stop.
inline constexpr int kLifelineFd = 4;

// Writes the gang's files and the placement's notices, and fills in what all replicas share.
Status PrepareSharedFiles(AttemptSpec& spec, const Replica& first, const Placement& placement);

// `listed` is one of the spec's replicas. `fds` are the supervisor's descriptors.
StatusOr<pid_t> StartSupervisor(const AttemptSpec& spec, const Replica& listed,
                                const Strings& entrypoint, const Placement& placement,
                                std::vector<int> fds);

// Turns each path under /gcs in `text` into the real one.
std::string WithRealBucketPaths(std::string_view text, const std::string& buckets_folder);

// For a replica whose supervisor could not record its end. It saves the working files that the
// supervisor left, and asks the other replicas to stop.
Status RecordEndOf(const AttemptSpec& spec, const std::string& replica,
                   const supervisor::Exit& exit);

}  // namespace shunter::node
