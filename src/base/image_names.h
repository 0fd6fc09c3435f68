#pragma once

#include <string>
#include <string_view>

namespace shunter {

// A name without a registry is Docker Hub's, as on Vertex. podman would ask, or refuse.
std::string WithRegistry(const std::string& image);

// Its registry is on this machine, and so has no certificate.
bool IsOnLoopback(std::string_view image);

}  // namespace shunter
