#pragma once

#include <string>

#include "base/clock.h"
#include "base/file.h"
#include "base/status.h"

// Blocking sockets. A program that uses them ignores SIGPIPE.
namespace shunter {

std::string OwnHostName();

// On 127.0.0.1; port 0 picks a free one.
StatusOr<Fd> ListenOnLoopback(int port);
int LocalPort(const Fd& socket);
// Tries each address of `host` in turn.
StatusOr<Fd> ConnectTcp(const std::string& host, int port);

// These take a path of any length. Listening replaces a socket file that was left behind.
StatusOr<Fd> ListenOnPath(const std::string& path);
StatusOr<Fd> ConnectToPath(const std::string& path);

StatusOr<Fd> Accept(int listener);
// Fails a read or write that makes no progress for so long; 0 waits for ever.
void SetStallLimit(int socket, Nanos limit);

// Copies bytes each way until both directions have ended. Either may end first.
void CopyBothWays(int a, int b);

}  // namespace shunter
