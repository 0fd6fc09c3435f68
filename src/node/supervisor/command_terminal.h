#pragma once

#include <string>

#include "base/status.h"

// Runs a replica's own command on a terminal that users can attach to, one at a time, as they open
// a shell. All that the command prints also goes to the replica's log.
namespace shunter::supervisor {

// Wraps `command` in a call of the supervisor program that comes back to RunOnTerminal(). With
// `awaits_user` the command starts once somebody has attached, so that they miss none of it.
Strings OnTerminal(const std::string& program, const std::string& shells_folder, bool awaits_user,
                   const Strings& command);

// `arguments` are those after the program's name and mode. Returns the command's exit status.
StatusOr<int> RunOnTerminal(const Strings& arguments);

}  // namespace shunter::supervisor
