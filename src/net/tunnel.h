#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "net/address.h"

// HTTP CONNECT, as both the service's proxy and each job's relay speak it.
namespace shunter {

bool IsGoogleApiHost(std::string_view host);

// Whether the peer's first bytes are `prefix`. It consumes nothing.
bool PeerStartsWith(int socket, std::string_view prefix);

// Consumes a CONNECT request and not one byte after it.
StatusOr<Endpoint> ReadConnectRequest(int socket);
Status AcceptConnectRequest(int socket);
void RefuseConnection(int socket, int http_status, std::string_view reason);

// Asks the proxy at the other end of `socket` for a tunnel.
Status RequestTunnel(int socket, const Endpoint& target, std::string_view more_headers = "");

// Answers a CONNECT request from somebody who may not use the tunnel.
void RefuseStranger(int socket);

// Answers a CONNECT request by joining `client` to `target` until either ends. It goes through
// `upstream_proxy`, a URL, unless that is empty.
void TunnelTo(int client, const Endpoint& target, const std::string& upstream_proxy);

}  // namespace shunter
