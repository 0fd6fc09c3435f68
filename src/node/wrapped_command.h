#pragma once

#include <string>

#include "base/text.h"

// Work that must happen inside a replica, before its command, is done by a further call of the
// supervisor program: `PROGRAM MODE ARGUMENTS -- COMMAND`. That call then becomes the command.
namespace shunter::node {

inline Strings Wrap(Strings call, const Strings& command) {
  call.emplace_back("--");
  call.insert(call.end(), command.begin(), command.end());
  return call;
}

}  // namespace shunter::node
