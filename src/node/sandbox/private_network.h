#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "node/sandbox/netlink.h"

namespace shunter::node {

// A bridge with a network namespace on it for each replica. It needs no root, and is gone with the
// last process that uses it. The process that makes it stays on the machine's network.
class PrivateNetwork {
 public:
  struct Host {
    std::string address;
    Fd network_namespace;
    // Listens on one port, the same for all, of the host's own loopback.
    Fd relay_listener;
    Netlink netlink;
  };

  // The process must have one thread, as it may have to enter a new user namespace.
  static StatusOr<PrivateNetwork> Create(size_t host_count);

  // Routes the hosts to the outside through slirp4netns, which runs until this is destroyed.
  Status ConnectToOutside();
  // The name server that ConnectToOutside() provides.
  static std::string NameServer();

  std::vector<Host>& Hosts() { return hosts_; }
  const std::vector<Host>& Hosts() const { return hosts_; }

 private:
  Status Build(size_t host_count);

  Fd hub_namespace_;
  Netlink hub_;
  std::vector<Host> hosts_;
  Fd uplink_lifeline_;
};

}  // namespace shunter::node
