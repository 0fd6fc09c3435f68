#pragma once

#include <string>

#include "executor/engine/image_config.h"
#include "executor/registry/logins.h"

// Reads images' metadata through the OCI distribution API, and never their layers. Each of `logins`
// is tried in turn, and then none. UNAVAILABLE if the registry gives no answer.
namespace shunter::executor {

// The digest of the manifest, or of the index, that the name stands for now.
StatusOr<std::string> DigestInRegistry(const ImageName& image, const RegistryLogins& logins);

// Of an image for several processors, the configuration is that for this machine's.
StatusOr<ImageConfig> ConfigInRegistry(const ImageName& image, const RegistryLogins& logins);

}  // namespace shunter::executor
