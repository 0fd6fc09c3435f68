#pragma once

#include <string>

#include "base/clock.h"
#include "base/file.h"
#include "base/status.h"
#include "net/tcp.h"

// Blocking sockets. A program that uses them ignores SIGPIPE.
namespace shunter {

std::string OwnHostName();
// The IPv4 address by which other machines know this one: that of its name, or else that of its
// first interface. 127.0.0.1 if it has no other.
std::string OwnAddress();

StatusOr<Fd> ListenOn(const Endpoint& endpoint);
// On 127.0.0.1; port 0 picks a free one.
StatusOr<Fd> ListenOnLoopback(int port);
StatusOr<Fd> ConnectTcp(const Endpoint& endpoint);

// These take a path of any length. Listening replaces a socket file that was left behind.
StatusOr<Fd> ListenOnPath(const std::string& path);
StatusOr<Fd> ConnectToPath(const std::string& path);

StatusOr<Fd> Accept(int listener);
// Fails a read or write that makes no progress for so long; 0 waits for ever.
void SetStallLimit(int socket, Nanos limit);

// Copies bytes each way until both directions have ended. Either may end first.
void CopyBothWays(int a, int b);

}  // namespace shunter
