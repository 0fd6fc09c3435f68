#pragma once

#include <string>

#include "client/launcher/member.h"

namespace shunter::launcher {

// A hash of their names, contents and modes. Small files stay in memory for the reading that
// follows. Of many files the result is remembered in the user's cache folder, and believed while
// their inodes, sizes and times stay the same.
StatusOr<std::string> Digest(Members& members);

}  // namespace shunter::launcher
