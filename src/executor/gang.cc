#include "executor/gang.h"

namespace shunter::executor {
namespace {

std::string StandIn(std::string_view name) { return '\0' + std::string(name) + '\0'; }

}  // namespace

std::string HostOf(std::string_view replica) { return StandIn(Format("host of {}", replica)); }

std::string PortOf(std::string_view replica) { return StandIn(Format("port of {}", replica)); }

std::string RelayAddress() { return StandIn("relay"); }

std::string FilesFolder() { return StandIn("files"); }

std::string FillIn(std::string_view text, const StringMap& values) {
  std::string filled;
  bool inside = false;
  for (const std::string& piece : Split(text, '\0')) {
    filled += inside ? Lookup(values, StandIn(piece)) : piece;
    inside = !inside;
  }
  return filled;
}

std::string LogFileName(std::string_view attempt, std::string_view replica) {
  return Format("{}.{}.log", attempt, replica);
}

}  // namespace shunter::executor
