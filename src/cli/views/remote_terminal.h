#pragma once

#include <string>

#include "base/file.h"
#include "cli/context.h"

// Joins this program's standard streams to a shell in a replica, or to the replica's own command.
namespace shunter::cli {

// `request` is as docs/api.md has it, less the terminal's size. Returns the shell's path.
StatusOr<std::string> OpenRemoteTerminal(client::Connection& connection, Json request);

struct TerminalEnd {
  int exit_status = 0;
  // This program got a signal and left. Otherwise the status is that of the remote command.
  bool was_signalled = false;
};

// Carries input and output until the remote command ends, or until `signals` gives any but
// SIGWINCH. With `shows_own_lines`, this program may print lines of its own meanwhile.
StatusOr<TerminalEnd> UseRemoteTerminal(Context& context, const std::string& path,
                                        const Fd& signals, bool shows_own_lines);

// Runs the command of `request` with `socket` for its input and output, until it ends. Thread-safe.
Status JoinToRemoteCommand(const CommonFlags& flags, const Json& request, int socket);

}  // namespace shunter::cli
