#include "executor/gang.h"

namespace shunter::executor {
namespace {

std::string StandIn(std::string_view name) { return '\0' + std::string(name) + '\0'; }

}  // namespace

std::string HostOf(std::string_view replica) { return StandIn(Format("host of {}", replica)); }

std::string PortOf(std::string_view replica) { return StandIn(Format("port of {}", replica)); }

std::string RelayAddress() { return StandIn("relay"); }

std::string FilesFolder() { return StandIn("files"); }

std::string CpuCount() { return StandIn("cpus"); }

std::string FillIn(std::string_view text, const StringMap& values) {
  std::string filled;
  bool inside = false;
  for (const std::string& piece : Split(text, '\0')) {
    filled += inside ? Lookup(values, StandIn(piece)) : piece;
    inside = !inside;
  }
  return filled;
}

Status CheckReplicas(const Gang& gang) {
  for (const Replica& replica : gang.replicas) {
    if (replica.command.empty() && !replica.uses_entrypoint)
      return InvalidArgument("{} has no command.", replica.name);
    if (!replica.working_folder.empty() && !replica.working_folder.starts_with('/')) {
      return InvalidArgument("The working folder {} of {} is not an absolute path.",
                             Quoted(replica.working_folder), replica.name);
    }
  }
  return OkStatus();
}

std::string LogFileName(std::string_view attempt, std::string_view replica) {
  return Format("{}.{}.log", attempt, replica);
}

}  // namespace shunter::executor
