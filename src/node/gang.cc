#include "node/gang.h"

namespace shunter::node {
namespace {

std::string StandIn(std::string_view name) { return '\0' + std::string(name) + '\0'; }

}  // namespace

std::string HostOf(std::string_view replica) { return StandIn(Format("host of {}", replica)); }

std::string PortOf(std::string_view replica) { return StandIn(Format("port of {}", replica)); }

std::string RelayAddress() { return StandIn("relay"); }

std::string FilesFolder() { return StandIn("files"); }

std::string CpuCount() { return StandIn("cpus"); }

std::string SharedStart() { return StandIn("shared start"); }

void ShareStart(const std::string& variable, Replica& replica, Gang& gang) {
  constexpr size_t kLong = 4096;
  const auto found = replica.environment.find(variable);
  if (found == replica.environment.end() || found->second.size() < kLong) return;
  std::string& value = found->second;
  // What is the replica's own follows the last address.
  const size_t last = value.rfind('\0');
  const size_t length = last == std::string::npos ? value.size() : last + 1;
  const std::string& start =
      gang.shared_starts.try_emplace(variable, value, 0, length).first->second;
  if (!value.starts_with(start)) return;
  value.replace(0, start.size(), SharedStart());
  value.shrink_to_fit();
}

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

}  // namespace shunter::node
