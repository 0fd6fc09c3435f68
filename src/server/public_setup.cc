#include "server/public_setup.h"

#include <filesystem>

#include "api/auth/shell.h"
#include "base/process.h"

namespace shunter::server {

Strings PublicNames(const Config& config) {
  Strings names;
  for (const Config::Bucket& bucket : config.buckets()) {
    if (bucket.public_()) names.push_back(bucket.name());
  }
  return names;
}

http::Network WayToGoogle(int port) {
  http::Network network = http::NetworkOfShell();
  if (network.proxy == Format("http://127.0.0.1:{}", port))
    network.proxy = GetEnv(auth::kUpstreamProxyVariable);
  return network;
}

std::vector<node::Mount> PublicMounts(const Config& config, int port) {
  std::error_code unknown;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  const http::Network network = WayToGoogle(port);
  std::vector<node::Mount> mounts;
  for (const std::string& name : PublicNames(config)) {
    mounts.push_back({.bucket = name,
                      .command = {program, "mount-public", name},
                      .environment = {{"PATH", GetEnv("PATH")},
                                      {"https_proxy", network.proxy},
                                      {"no_proxy", GetEnv("no_proxy")},
                                      {"SSL_CERT_FILE", network.trust_file}}});
  }
  return mounts;
}

}  // namespace shunter::server
