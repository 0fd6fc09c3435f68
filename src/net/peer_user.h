#pragma once

#include <sys/types.h>

#include <optional>

// Who is at the other end of a connection to 127.0.0.1, which every user of a machine can make.
namespace shunter {

// The owner of the peer's socket. Nothing unless that is an open TCP socket in this process's
// network.
std::optional<uid_t> PeerUser(int socket);

// Whether the socket lies in a network that this process made for its children, which no other
// user can enter.
bool IsInPrivateNetwork(int socket);

}  // namespace shunter
