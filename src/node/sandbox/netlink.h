#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/file.h"
#include "base/status.h"

struct nl_msg;

namespace shunter::node {

// The few `ip` commands that a private network needs. Running `ip` itself would take longer than
// the rest of a job's start. Addresses are IPv4, in host byte order.
class Netlink {
 public:
  // It acts on the calling thread's network namespace, whichever thread uses it later.
  static StatusOr<Netlink> Open();

  using Message = std::shared_ptr<nl_msg>;
  struct Link {
    int index = 0;
    std::string name;
  };

  Status AddBridge(const Link& bridge);
  // `near` joins the bridge and is up; `far` appears, down, in `far_namespace`.
  Status AddVethPair(const Link& near, int bridge, const Link& far, int far_namespace, int mtu);
  // Also joins it to `bridge`, unless that is 0.
  Status SetUp(const std::string& name, int bridge = 0);
  Status AddAddress(int link, uint32_t address, int prefix_length);
  Status AddDefaultRoute(uint32_t gateway);

 private:
  Status Send(const Message& message, std::string_view what);

  Fd socket_;
};

}  // namespace shunter::node
