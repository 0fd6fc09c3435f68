#pragma once

#include "client/launcher/member.h"

namespace shunter::launcher {

// Writes a .tar.gz. The same members give the same bytes, whoever owns the files and whenever.
Status WriteArchive(const Members& members, int fd);

}  // namespace shunter::launcher
