#pragma once

#include <string>

#include "base/file.h"
#include "base/state_folder.h"

namespace shunter::server {

// Makes `wanted` the shared folder of `state`, unless it is "", which keeps the last one. It
// refuses to leave data behind. The result keeps other services out of the folder while it is open.
StatusOr<Fd> TakeSharedFolder(const std::string& wanted, StateFolder& state);

}  // namespace shunter::server
