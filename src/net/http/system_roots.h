#pragma once

#include <string>

namespace shunter::http {

// The file with the authorities that this machine trusts, or "" if it has none.
std::string SystemRootsFile();

}  // namespace shunter::http
