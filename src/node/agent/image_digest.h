#pragma once

#include <string>

#include "node/attempt_folder.h"
#include "node/python/python_environment.h"

// How an agent learns which build of its image it runs in. Python environments are shared only
// among replicas of one build.
namespace shunter::node {

// For an engine that cannot set kImageDigestVariable before the agent starts, as Kubernetes cannot.
Status ReportImageDigest(const AttemptFolder& folder, const std::string& replica,
                         const std::string& digest);
// "" until there is a report.
std::string ReportedImageDigest(const AttemptFolder& folder, const std::string& replica);

// Sets the variable in this process, if it is not set, from that report. If none comes in a few
// seconds, it takes the attempt's id, which shares an environment with no other attempt.
void AwaitImageDigest(const AttemptFolder& folder, const std::string& replica);

}  // namespace shunter::node
