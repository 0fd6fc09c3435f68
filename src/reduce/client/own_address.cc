#include "reduce/client/own_address.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/process.h"
#include "reduce/client/settings.h"
#include "reduce/error.h"

namespace shunter::reduce {
namespace {

// As NCCL reads its variable: prefixes, whole names after `=`, and all but these after `^`.
bool Matches(std::string_view name, std::string_view list) {
  const bool excluding = ConsumePrefix(list, "^");
  const bool exact = ConsumePrefix(list, "=");
  return excluding != std::ranges::any_of(Split(list, ','), [&](const std::string& item) {
           return exact ? name == item : !item.empty() && name.starts_with(item);
         });
}

std::optional<Interface> NamedInterface(const std::vector<Interface>& interfaces) {
  for (const char* variable :
       {"SHUNTER_REDUCE_INTERFACE", "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"}) {
    const std::string list(Trim(GetEnv(variable)));
    if (list.empty()) continue;
    Strings names;
    for (const Interface& interface : interfaces) {
      if (Matches(interface.name, list)) return interface;
      if (std::ranges::count(names, interface.name) == 0) names.push_back(interface.name);
    }
    // The other two may be meant for a library that this job does not use.
    if (std::string_view(variable).starts_with("SHUNTER")) {
      throw Invalid("{} is {}, which matches no interface that is up. Use {}.", variable,
                    Quoted(list), JoinAlternatives(names));
    }
  }
  return std::nullopt;
}

}  // namespace

Interface OwnInterface(std::span<const Endpoint> others) {
  std::vector<Interface> interfaces = Interfaces();
  std::erase_if(interfaces, [](const Interface& interface) { return !interface.is_running; });
  if (interfaces.empty()) throw Failed("This machine has no network interface that is up.");
  if (const std::optional<Interface> named = NamedInterface(interfaces)) return *named;
  for (const Endpoint& other : others) {
    const std::string address = LocalAddressToward(other);
    if (NamesLoopback(address) && !NamesLoopback(other.host)) continue;
    const auto found = std::ranges::find(interfaces, address, &Interface::address);
    if (found != interfaces.end()) return *found;
  }
  return interfaces.front();
}

Interface OwnInterface() {
  std::vector<Endpoint> others;
  if (const std::string primary = GetEnv("MASTER_ADDR"); !primary.empty())
    others.push_back({.host = primary, .port = 1});
  const std::vector<Endpoint> reducers = ReadSettings({.rank = 0, .size = 1}).reducers;
  if (!reducers.empty()) others.push_back(reducers.front());
  return OwnInterface(others);
}

}  // namespace shunter::reduce
