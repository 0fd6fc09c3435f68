#include "node/sandbox/netlink.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/socket.h>

#include <array>

namespace shunter::node {
namespace {

constexpr int kCreate = NLM_F_CREATE | NLM_F_EXCL;

// libnl refuses an addition only when a message is over a page, and none of these comes near that.
Netlink::Message NewMessage(int type, int flags, auto header) {
  Netlink::Message message(nlmsg_alloc_simple(type, flags | NLM_F_REQUEST | NLM_F_ACK), nlmsg_free);
  nlmsg_append(message.get(), &header, sizeof header, NLMSG_ALIGNTO);
  return message;
}

// It also brings the link up.
Netlink::Message AboutLink(int type, int flags, const Netlink::Link& link, int bridge) {
  Netlink::Message message = NewMessage(
      type, flags, ifinfomsg{.ifi_index = link.index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  nla_put_string(message.get(), IFLA_IFNAME, link.name.c_str());
  if (bridge != 0) nla_put_u32(message.get(), IFLA_MASTER, bridge);
  return message;
}

}  // namespace

StatusOr<Netlink> Netlink::Open() {
  Netlink netlink;
  netlink.socket_ = Fd(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!netlink.socket_.IsOpen()) return SystemError("Cannot configure a network");
  return netlink;
}

Status Netlink::AddBridge(const Link& bridge) {
  const Message message = AboutLink(RTM_NEWLINK, kCreate, bridge, 0);
  nlattr* info = nla_nest_start(message.get(), IFLA_LINKINFO);
  nla_put_string(message.get(), IFLA_INFO_KIND, "bridge");
  nla_nest_end(message.get(), info);
  return Send(message, "make a bridge");
}

Status Netlink::AddVethPair(const Link& near, int bridge, const Link& far, int far_namespace,
                            int mtu) {
  const Message message = AboutLink(RTM_NEWLINK, kCreate, near, bridge);
  nl_msg* const parts = message.get();
  nla_put_u32(parts, IFLA_MTU, mtu);
  nlattr* info = nla_nest_start(parts, IFLA_LINKINFO);
  nla_put_string(parts, IFLA_INFO_KIND, "veth");
  nlattr* data = nla_nest_start(parts, IFLA_INFO_DATA);
  nlattr* peer = nla_nest_start(parts, VETH_INFO_PEER);
  ifinfomsg header{.ifi_index = far.index};
  nlmsg_append(parts, &header, sizeof header, NLMSG_ALIGNTO);
  nla_put_string(parts, IFLA_IFNAME, far.name.c_str());
  nla_put_u32(parts, IFLA_MTU, mtu);
  nla_put_u32(parts, IFLA_NET_NS_FD, far_namespace);
  for (nlattr* nest : {peer, data, info}) nla_nest_end(parts, nest);
  return Send(message, "make a veth pair");
}

Status Netlink::SetUp(const std::string& name, int bridge) {
  return Send(AboutLink(RTM_SETLINK, 0, {.name = name}, bridge), "bring up " + name);
}

Status Netlink::AddAddress(int link, uint32_t address, int prefix_length) {
  const Message message = NewMessage(RTM_NEWADDR, kCreate,
                                     ifaddrmsg{.ifa_family = AF_INET,
                                               .ifa_prefixlen = static_cast<uint8_t>(prefix_length),
                                               .ifa_index = static_cast<uint32_t>(link)});
  nla_put_u32(message.get(), IFA_LOCAL, htonl(address));
  return Send(message, "set an address");
}

Status Netlink::AddDefaultRoute(uint32_t gateway) {
  const Message message = NewMessage(RTM_NEWROUTE, kCreate,
                                     rtmsg{.rtm_family = AF_INET,
                                           .rtm_table = RT_TABLE_MAIN,
                                           .rtm_protocol = RTPROT_STATIC,
                                           .rtm_scope = RT_SCOPE_UNIVERSE,
                                           .rtm_type = RTN_UNICAST});
  nla_put_u32(message.get(), RTA_GATEWAY, htonl(gateway));
  return Send(message, "add a route");
}

// The socket is our own, since libnl has only 1,024 in a process and hides the kernel's errno.
Status Netlink::Send(const Message& message, std::string_view what) {
  const nlmsghdr* request = nlmsg_hdr(message.get());
  RETURN_IF_ERROR(
      WriteAll(socket_.Get(), {reinterpret_cast<const char*>(request), request->nlmsg_len}));
  alignas(nlmsghdr) std::array<char, 1024> reply{};
  RETURN_IF_ERROR(ReadSome(socket_.Get(), reply).status());
  const int error =
      static_cast<nlmsgerr*>(nlmsg_data(reinterpret_cast<nlmsghdr*>(reply.data())))->error;
  return error == 0 ? OkStatus() : ErrorFromErrno(-error, Format("Cannot {}", what));
}

}  // namespace shunter::node
