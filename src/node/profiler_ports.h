#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/status.h"

// The ports on which the SDK's cloud_profiler listens in a replica, and the way to them from
// outside.
namespace shunter::node {

struct ProfilerPort {
  const char* variable;
  // Where a replica has an address of its own. Elsewhere it is given a free port.
  int usual;

  // Stands for it in a gang, as PortOf() does for the replica's main port.
  std::string PlaceholderFor(std::string_view replica) const;
};

// TensorFlow's profiler service, which TensorBoard calls.
inline constexpr ProfilerPort kTracePort = {.variable = "AIP_TF_PROFILER_PORT", .usual = 6009};
// The second is the SDK's own web server, in the primary.
inline constexpr auto kProfilerPorts =
    std::to_array<ProfilerPort>({kTracePort, {.variable = "AIP_HTTP_HANDLER_PORT", .usual = 6010}});

// As a shell's command, it answers an HTTP CONNECT request for a port of the replica, and then
// joins its standard streams to that port. The usual trace port stands for the one that the replica
// has.
Strings TunnelCommand(int port);
// What the supervisor program then does.
Status RunTunnel(const std::string& port);

}  // namespace shunter::node
