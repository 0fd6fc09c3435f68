#include "node/sandbox/netlink.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace shunter::node {
namespace {

template <typename T>
std::string Bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Attribute(uint16_t type, const std::string& payload) {
  const rtattr header{.rta_len = static_cast<uint16_t>(RTA_LENGTH(payload.size())),
                      .rta_type = type};
  std::string attribute = Bytes(header) + payload;
  attribute.resize(RTA_ALIGN(attribute.size()));
  return attribute;
}

std::string Message(uint16_t type, uint16_t flags, const std::string& payload) {
  const nlmsghdr header{.nlmsg_len = static_cast<uint32_t>(NLMSG_LENGTH(payload.size())),
                        .nlmsg_type = type,
                        .nlmsg_flags = static_cast<uint16_t>(flags | NLM_F_REQUEST | NLM_F_ACK)};
  return Bytes(header) + payload;
}

std::string LinkHeader(const Netlink::Link& link, unsigned flags) {
  return Bytes(ifinfomsg{.ifi_index = link.index, .ifi_flags = flags, .ifi_change = flags}) +
         Attribute(IFLA_IFNAME, link.name + '\0');
}

constexpr uint16_t kCreate = NLM_F_CREATE | NLM_F_EXCL;

}  // namespace

StatusOr<Netlink> Netlink::Open() {
  Netlink netlink;
  netlink.socket_ = Fd(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!netlink.socket_.IsOpen()) return SystemError("Cannot configure a network");
  return netlink;
}

Status Netlink::AddBridge(const Link& bridge) {
  const std::string kind = Attribute(IFLA_LINKINFO, Attribute(IFLA_INFO_KIND, "bridge"));
  return Send(Message(RTM_NEWLINK, kCreate, LinkHeader(bridge, IFF_UP) + kind), "make a bridge");
}

Status Netlink::AddVethPair(const Link& near, int bridge, const Link& far, int far_namespace,
                            int mtu) {
  const std::string size = Attribute(IFLA_MTU, Bytes(mtu));
  const std::string peer = Attribute(
      VETH_INFO_PEER, LinkHeader(far, 0) + size + Attribute(IFLA_NET_NS_FD, Bytes(far_namespace)));
  const std::string kind =
      Attribute(IFLA_LINKINFO, Attribute(IFLA_INFO_KIND, "veth") + Attribute(IFLA_INFO_DATA, peer));
  return Send(
      Message(RTM_NEWLINK, kCreate,
              LinkHeader(near, IFF_UP) + size + Attribute(IFLA_MASTER, Bytes(bridge)) + kind),
      "make a veth pair");
}

Status Netlink::SetUp(const std::string& name, int bridge) {
  const std::string master = bridge == 0 ? "" : Attribute(IFLA_MASTER, Bytes(bridge));
  return Send(Message(RTM_SETLINK, 0, LinkHeader({.name = name}, IFF_UP) + master),
              "bring up " + name);
}

Status Netlink::AddAddress(int link, uint32_t address, int prefix_length) {
  const ifaddrmsg header{.ifa_family = AF_INET,
                         .ifa_prefixlen = static_cast<uint8_t>(prefix_length),
                         .ifa_index = static_cast<uint32_t>(link)};
  return Send(
      Message(RTM_NEWADDR, kCreate, Bytes(header) + Attribute(IFA_LOCAL, Bytes(htonl(address)))),
      "set an address");
}

Status Netlink::AddDefaultRoute(uint32_t gateway) {
  const rtmsg header{.rtm_family = AF_INET,
                     .rtm_table = RT_TABLE_MAIN,
                     .rtm_protocol = RTPROT_STATIC,
                     .rtm_scope = RT_SCOPE_UNIVERSE,
                     .rtm_type = RTN_UNICAST};
  return Send(
      Message(RTM_NEWROUTE, kCreate, Bytes(header) + Attribute(RTA_GATEWAY, Bytes(htonl(gateway)))),
      "add a route");
}

Status Netlink::Send(const std::string& message, std::string_view what) {
  RETURN_IF_ERROR(WriteAll(socket_.Get(), message));
  std::array<char, 1024> reply{};
  RETURN_IF_ERROR(ReadSome(socket_.Get(), reply).status());
  nlmsgerr result{};
  std::memcpy(&result, reply.data() + NLMSG_HDRLEN, sizeof result);
  return result.error == 0 ? OkStatus() : ErrorFromErrno(-result.error, Format("Cannot {}", what));
}

}  // namespace shunter::node
