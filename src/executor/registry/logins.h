#pragma once

#include <string>
#include <vector>

#include "base/image_names.h"
#include "base/json.h"

// Credentials for image registries, as `docker login` and its kin store them.
namespace shunter::executor {

struct RegistryLogin {
  std::string user;
  std::string password;

  bool operator==(const RegistryLogin&) const = default;
};
using RegistryLogins = std::vector<RegistryLogin>;

// Adds those that apply to `image` from `auths`, the map of that name in docker's config.json.
void AddLogins(const Json& auths, const ImageName& image, RegistryLogins& logins);

// What this user has for `image` in the files of docker, podman and Apptainer, and from the
// credential helpers that those name.
RegistryLogins OwnLogins(const ImageName& image);

}  // namespace shunter::executor
