#include "node/sandbox/private_network.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/process.h"
#include "net/socket.h"
#include "node/sandbox/try_in_child.h"

namespace shunter::node {
namespace {

// 198.19.0.0/16 is set aside for benchmarks, so it hides no host that a job might want.
constexpr uint32_t kNetwork = (198U << 24U) | (19U << 16U);
constexpr int kPrefixLength = 16;
// slirp4netns takes these two addresses.
constexpr uint32_t kGateway = kNetwork + 2;
constexpr uint32_t kNameServer = kNetwork + 3;
constexpr uint32_t kFirstHost = kNetwork + 10;
constexpr int kRelayPort = 2221;
constexpr int kMtu = 65520;

// The two ends of a veth pair need different indexes, or the kernel takes up to a second to notice
// that the link is up.
constexpr int kBridgeIndex = 100;
constexpr int kHostLinkIndex = 101;
constexpr int kFirstPortIndex = 200;

std::string Dotted(uint32_t address) {
  return Format("{}.{}.{}.{}", address >> 24U, (address >> 16U) & 0xFFU, (address >> 8U) & 0xFFU,
                address & 0xFFU);
}

bool MayManageNetworks() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> data{};
  constexpr uint32_t kNeeded = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_NET_ADMIN);
  return syscall(SYS_capget, &header, data.data()) == 0 && (data[0].effective & kNeeded) == kNeeded;
}

StatusOr<Fd> MoveThreadToNewNetwork() {
  if (unshare(CLONE_NEWNET) != 0) return SystemError("Cannot make a network namespace");
  // Each link's IPv6 greetings would go to every other. Loopback exists already, and keeps ::1.
  WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1").IgnoreError();
  return Open("/proc/thread-self/ns/net", O_RDONLY);
}

}  // namespace

StatusOr<PrivateNetwork> PrivateNetwork::Create(size_t host_count) {
  if (!MayManageNetworks()) {
    RETURN_IF_ERROR(TryInChild([] {
      RETURN_IF_ERROR(EnterUserNamespace());
      return MoveThreadToNewNetwork().status();
    }));
    RETURN_IF_ERROR(EnterUserNamespace());
  }
  // A thread can leave the machine's network by itself, and sockets stay where they were made.
  PrivateNetwork network;
  Status status;
  std::thread([&] { status = network.Build(host_count); }).join();
  RETURN_IF_ERROR(status);
  return network;
}

Status PrivateNetwork::Build(size_t host_count) {
  ASSIGN_OR_RETURN(hub_namespace_, MoveThreadToNewNetwork());
  ASSIGN_OR_RETURN(hub_, Netlink::Open());
  RETURN_IF_ERROR(hub_.AddBridge({.index = kBridgeIndex, .name = "hub"}));
  for (int i = 0; std::cmp_less(i, host_count); ++i) {
    Host& host = hosts_.emplace_back();
    host.address = Dotted(kFirstHost + i);
    ASSIGN_OR_RETURN(host.network_namespace, MoveThreadToNewNetwork());
    ASSIGN_OR_RETURN(host.netlink, Netlink::Open());
    RETURN_IF_ERROR(hub_.AddVethPair({.index = kFirstPortIndex + i, .name = Format("port{}", i)},
                                     kBridgeIndex, {.index = kHostLinkIndex, .name = "eth0"},
                                     host.network_namespace.Get(), kMtu));
    RETURN_IF_ERROR(host.netlink.SetUp("lo"));
    RETURN_IF_ERROR(host.netlink.SetUp("eth0"));
    RETURN_IF_ERROR(host.netlink.AddAddress(kHostLinkIndex, kFirstHost + i, kPrefixLength));
    ASSIGN_OR_RETURN(host.relay_listener, ListenOnLoopback(kRelayPort));
  }
  return OkStatus();
}

Status PrivateNetwork::ConnectToOutside() {
  if (!FindProgram("slirp4netns", GetEnv("PATH"))) return NotFound("slirp4netns is not installed.");
  RETURN_IF_ERROR(Open("/dev/net/tun", O_RDWR).status());
  ASSIGN_OR_RETURN(Pipe ready, MakePipe());
  ASSIGN_OR_RETURN(Pipe lifeline, MakePipe());
  RETURN_IF_ERROR(
      Spawn({.command = {"slirp4netns", Format("--mtu={}", kMtu),
                         Format("--cidr={}/{}", Dotted(kNetwork), kPrefixLength),
                         "--disable-host-loopback", "--ready-fd=3", "--exit-fd=4",
                         "--netns-type=path", "/proc/self/fd/5", "uplink"},
             .fds = {-1, -1, -1, ready.write.Get(), lifeline.read.Get(), hub_namespace_.Get()},
             .keep_namespace_capabilities = true})
          .status());
  ready.write.Close();
  std::array<char, 1> byte{};
  if (!WaitUntilReadable(ready.read.Get(), NowNanos() + 5 * kSecond) ||
      ReadSome(ready.read.Get(), byte).value_or(0) == 0) {
    return Unavailable("slirp4netns did not start.");
  }
  RETURN_IF_ERROR(hub_.SetUp("uplink", kBridgeIndex));
  // Each socket is closed, since every descriptor slows the start of every replica.
  for (Host& host : hosts_)
    RETURN_IF_ERROR(std::exchange(host.netlink, {}).AddDefaultRoute(kGateway));
  uplink_lifeline_ = std::move(lifeline.write);
  return OkStatus();
}

std::string PrivateNetwork::NameServer() { return Dotted(kNameServer); }

}  // namespace shunter::node
