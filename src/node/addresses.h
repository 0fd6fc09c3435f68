#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace shunter::node {

// Every replica's, where each has an address of its own.
inline constexpr int kVertexPort = 2222;

// A port for a replica that shares its address with others. No other job takes it while the
// descriptor that is added to `reservations` is open.
StatusOr<int> ReservePort(std::vector<Fd>& reservations);

// The IPv4 address by which other machines know this one: that of its name, or else that of its
// first interface. 127.0.0.1 if it has no other.
std::string OwnAddress();

// For /etc/hosts.
std::string HostsLines(const std::string& address, const std::string& name);

// An IPv6 address comes without brackets, and "" stands for every IPv4 one.
StatusOr<Fd> ListenOn(const std::string& host, int port);

}  // namespace shunter::node
