#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"
#include "net/address.h"

// TCP sockets that do not block. The all-reduce library uses them as they are, and cannot link a
// Status; net/socket.h has the blocking ones, with a Status, for all other code.
namespace shunter {

struct SocketResult {
  // If it is not open, the other two say why.
  Fd socket;
  std::string failure;
  // 0 if the host was not found.
  int error_number = 0;
};

SocketResult TryListen(const Endpoint& endpoint);
// Gives each address of the host up to `patience`, in turn. With 0 it does not wait: the socket is
// writable once the outcome is known.
SocketResult TryConnect(const Endpoint& endpoint, Nanos patience);

void SetSocketOption(int socket, int level, int option, int value = 1);
// Waits for poll()'s `events`. False if `deadline`, a time of SteadyNanos(), came first.
bool AwaitSocket(int socket, int16_t events, Nanos deadline);

Endpoint LocalEndpoint(int socket);
Endpoint RemoteEndpoint(int socket);
// The numeric addresses of a host; none if it is not found.
Strings AddressesOf(const std::string& host);
// The address that this machine would reach `endpoint` from; "" if it has no way there.
std::string LocalAddressToward(const Endpoint& endpoint);

struct Interface {
  std::string name;
  std::string address;
  // It has a link. A new one may take a second to say so.
  bool is_running = false;
};

// An entry for each address of each interface that is up: IPv4 before IPv6, and loopback last.
std::vector<Interface> Interfaces();

}  // namespace shunter
