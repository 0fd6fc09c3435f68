#include "reduce/client/memory_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "base/crypto.h"
#include "reduce/error.h"

namespace shunter::reduce {
namespace {

// Any process can list these names, so it does not give the group's id away.
sockaddr_un LocalAddressOf(const Token& group, uint32_t leader) {
  const std::string name = "shunter-reduce-" + Sha256(Format("{}{}", leader, BytesOf(group)));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

Fd LocalSocket() { return Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

// One byte, with room for a descriptor.
class Parcel {
 public:
  Parcel() = default;
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() = default;

  void Send(const Fd& socket, int file) {
    cmsghdr* header = CMSG_FIRSTHDR(&message_);
    *header = {
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &file, sizeof file);
    sendmsg(socket.Get(), &message_, MSG_NOSIGNAL);
  }

  Fd Receive(const Fd& socket) {
    int file = -1;
    if (recvmsg(socket.Get(), &message_, MSG_CMSG_CLOEXEC) == 1 && message_.msg_controllen > 0)
      std::memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&message_)), sizeof file);
    return Fd(file);
  }

 private:
  char byte_ = 0;
  iovec piece_{.iov_base = &byte_, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{.msg_iov = &piece_,
                  .msg_iovlen = 1,
                  .msg_control = control_.data(),
                  .msg_controllen = control_.size()};
};

}  // namespace

Fd ListenForLocalRanks(const Token& group, uint32_t rank) {
  Fd listener = LocalSocket();
  const sockaddr_un address = LocalAddressOf(group, rank);
  if (bind(listener.Get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.Get(), kMaxRanks) != 0) {
    throw FailedCall("Rank {} cannot listen for the other ranks of its machine", rank);
  }
  return listener;
}

std::unique_ptr<Gate> OfferMemory(const Mesh& mesh, Fd listener, const Fd& memory) {
  const auto give = [&memory](const Hello&, const Fd& rank) { Parcel().Send(rank, memory.Get()); };
  std::unique_ptr<Gate> gate;
  mesh.LoopFor(0).Call([&] {
    gate = std::make_unique<Gate>(
        mesh.LoopFor(0), std::move(listener),
        Gate::Options{.secret = mesh.Setup().secret, .group = mesh.GroupId(), .on_admitted = give});
  });
  return gate;
}

Fd AskForMemory(Mesh& mesh) {
  const Settings& settings = mesh.Setup();
  const Target leader{.name = mesh.NameOf(mesh.Where().OwnMachine())};
  const Fd socket = LocalSocket();
  const sockaddr_un address =
      LocalAddressOf(mesh.GroupId(), mesh.Where().LeaderOf(mesh.Where().OwnMachine()));
  Fd memory;
  if (connect(socket.Get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    while (!AwaitReadable(socket.Get(), SteadyNanos() + 100 * kMillisecond))
      mesh.Operations().ThrowIfFailed();
    const Nanos deadline = SteadyNanos() + settings.silence;
    if (PassGate(leader, socket.Get(), mesh.MachineHello(Purpose::kMemory, 0), settings,
                 deadline) &&
        AwaitReadable(socket.Get(), deadline)) {
      memory = Parcel().Receive(socket);
    }
  }
  if (memory.IsOpen()) return memory;
  throw Failed(
      "Rank {} has the address of {}, and cannot share its memory. If a sandbox keeps them apart, "
      "give each its own SHUNTER_REDUCE_HOSTID.",
      settings.rank, leader.name);
}

}  // namespace shunter::reduce
