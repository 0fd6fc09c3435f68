#include "node/keeper/placement.h"

#include "net/socket.h"
#include "node/addresses.h"

namespace shunter::node {
namespace {

Status PlaceOnLoopback(const Gang& gang, Placement& placement) {
  for (const Replica& replica : gang.replicas) {
    ASSIGN_OR_RETURN(const int port, ReservePort(placement.port_reservations));
    placement.addresses[HostOf(replica.name)] = "127.0.0.1";
    placement.addresses[PortOf(replica.name)] = std::to_string(port);
  }
  ASSIGN_OR_RETURN(Fd listener, ListenOnLoopback(0));
  placement.addresses[RelayAddress()] = Format("127.0.0.1:{}", LocalPort(listener));
  placement.relay_listeners.push_back(std::move(listener));
  return OkStatus();
}

// The machine's search domains and options, with another name server.
std::string ResolverFile() {
  std::string file = Format("nameserver {}\n", PrivateNetwork::NameServer());
  for (const std::string& line : Split(ReadFile("/etc/resolv.conf").value_or(""), '\n')) {
    if (line.starts_with("search") || line.starts_with("options")) file += line + "\n";
  }
  return file;
}

void PlaceOnPrivateNetwork(const Gang& gang, PrivateNetwork network, Placement& placement) {
  std::string hosts_file;
  for (size_t i = 0; i < gang.replicas.size(); ++i) {
    const Replica& replica = gang.replicas[i];
    PrivateNetwork::Host& host = network.Hosts()[i];
    placement.addresses[HostOf(replica.name)] = replica.hostname;
    placement.addresses[PortOf(replica.name)] = std::to_string(kVertexPort);
    placement.relay_listeners.push_back(std::move(host.relay_listener));
    hosts_file += HostsLines(host.address, replica.hostname);
  }
  placement.addresses[RelayAddress()] = Format("127.0.0.1:{}", PrivateNetwork::kRelayPort);
  placement.system_files["/etc/hosts"] = hosts_file + ReadFile("/etc/hosts").value_or("");
  if (const Status outside = network.ConnectToOutside(); outside.ok()) {
    placement.system_files["/etc/resolv.conf"] = ResolverFile();
  } else {
    placement.notices.push_back(
        Format("This job's replicas reach other machines by HTTPS only, through their proxy. {}",
               MessageOf(outside)));
  }
  placement.network = std::move(network);
}

}  // namespace

StatusOr<Placement> Place(const AttemptPlan& plan) {
  Placement placement;
  if (plan.gang.replicas.size() > 1 && !plan.gang.host_network) {
    StatusOr<PrivateNetwork> network = plan.isolation == Isolation::kNone
                                           ? FailedPrecondition("There is no sandbox.")
                                           : PrivateNetwork::Create(plan.gang.replicas.size());
    if (network.ok()) {
      PlaceOnPrivateNetwork(plan.gang, *std::move(network), placement);
      return placement;
    }
    placement.notices.push_back(
        Format("This job has no private network, so each replica gets a port on 127.0.0.1 instead "
               "of a name of its own. {}",
               MessageOf(network.status())));
  }
  RETURN_IF_ERROR(PlaceOnLoopback(plan.gang, placement));
  return placement;
}

}  // namespace shunter::node
