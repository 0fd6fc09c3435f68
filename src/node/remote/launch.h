#pragma once

#include <string>

#include "node/attempt_spec.h"

// How an engine starts an agent on a machine that shares no folder with the service.
namespace shunter::node {

inline constexpr const char* kTicketVariable = "SHUNTER_TICKET";

struct RemoteLaunch {
  // A static program, by its path on the service's machine. The engine gets it to the others.
  std::string program;
  std::string program_sha256;
  // "HOST:PORT", where the service hands the program out.
  std::string address;
  // A secret, for kTicketVariable.
  std::string ticket;
};

// A repeat gives the same.
StatusOr<RemoteLaunch> RemoteLaunchOf(const AttemptSpec& spec);

// As AgentCommand(). `program` is the copy on that machine, and `folder` is a private one there
// that lasts from job to job.
Strings RemoteCommand(const std::string& program, const std::string& folder, size_t first,
                      const std::string& index_variable);

}  // namespace shunter::node
