#pragma once

#include <sys/types.h>

#include <optional>

#include "base/state_folder.h"
#include "base/status.h"

// Finding, starting and stopping the service of a state folder.
namespace shunter::client {

// A service that is started on demand gets this descriptor. It closes it once it is serving, or
// writes why it cannot.
inline constexpr int kReadyFd = 3;

// Nothing if no service is listening.
std::optional<pid_t> FindService(const StateFolder& state);

// Starts the service in the background unless it is running. Safe to race with other commands.
Status EnsureService(const StateFolder& state);

// Returns once it has gone. Its jobs go on.
Status StopService(pid_t pid);

// Makes the folder, for the user alone, with an error that says what to do if that fails.
Status PrepareStateFolder(const StateFolder& state);

}  // namespace shunter::client
