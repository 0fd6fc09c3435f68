#pragma once

#include <string>
#include <string_view>

namespace shunter {

// A name without a registry is Docker Hub's, as on Vertex. podman would ask, or refuse.
std::string WithRegistry(const std::string& image);

// Its registry is on this machine, and so has no certificate.
bool IsOnLoopback(std::string_view image);

// It begins with `localhost/`, which is how podman names an image that is in no registry.
bool IsLocalOnly(std::string_view image);

// REGISTRY/REPOSITORY[:TAG][@DIGEST]
struct ImageName {
  std::string registry;
  std::string repository;
  // "latest" if the name has none.
  std::string tag;
  std::string digest;

  static ImageName Parse(const std::string& image);

  // REGISTRY/REPOSITORY.
  std::string Path() const;
  // Whether a copy must be checked against the registry before each use. As in Kubernetes, that is
  // so for `latest` without a digest.
  bool Moves() const { return tag == "latest" && digest.empty(); }
};

}  // namespace shunter
