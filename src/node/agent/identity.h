#pragma once

#include <string>

#include "base/status.h"

namespace shunter::node {

// Makes root in a container the owner of `folder`, so that what it writes is the user's. It keeps
// root's powers in the container, on which images rely. Anyone else stays who they are.
Status BecomeOwnerOf(const std::string& folder);

}  // namespace shunter::node
