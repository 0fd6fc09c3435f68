#include "reduce/client/memory_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/crypto.h"
#include "net/parcel.h"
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
  const auto give = [&memory](const Hello&, const Fd& rank) {
    Parcel().Send(rank.Get(), memory.Get());
  };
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
      memory = Fd(Parcel().Receive(socket.Get()));
    }
  }
  if (memory.IsOpen()) return memory;
  throw Failed(
      "Rank {} has the address of {}, and cannot share its memory. If a sandbox keeps them apart, "
      "give each its own SHUNTER_REDUCE_HOSTID.",
      settings.rank, leader.name);
}

}  // namespace shunter::reduce
