#pragma once

#include <string>

#include "base/status.h"

// Some programs, such as TensorFlow 1, read the system's bundle of roots whatever the environment
// says. A preloaded library shows them that bundle with the local authority after it, and changes
// no file. A mount over the bundle would need a namespace: for an ordinary user that disables sudo
// and FUSE, for root it hides the command's own mounts, and it makes update-ca-certificates fail.
//
// The library also keeps the logging client's request for Google's metadata host on this machine,
// and stays in LD_PRELOAD when a program sets that for another.
namespace shunter::node {

// The library and the authority that it adds, by name. They must be written to one folder.
StringMap TrustLibraryFiles(const std::string& authority_pem);

// For root in an image, whose programs may become other users, as apt's do. Copies those files to
// where all can read them, and returns that folder, or `folder` if the image is read-only.
std::string PublishTrustLibrary(const std::string& folder);

// LD_PRELOAD with the library in `folder` after the user's `preloaded` ones, and no other copy of
// it.
StatusOr<std::string> PreloadTrustLibrary(const std::string& folder, std::string_view preloaded);

}  // namespace shunter::node
