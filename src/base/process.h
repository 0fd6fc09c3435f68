#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"
#include "base/status.h"

namespace shunter {

StringMap CurrentEnvironment();
// "" if unset.
std::string GetEnv(const char* name);

// Resolves `name` as a shell would, with `path` for PATH.
std::optional<std::string> FindProgram(const std::string& name, const std::string& path);

struct SpawnOptions {
  Strings command;
  // This process's, if absent. Its PATH is the one searched.
  std::optional<StringMap> environment;
  // The child's descriptor i is a copy of fds[i], or /dev/null for -1. It gets no others.
  std::vector<int> fds = {-1, 1, 2};
  std::string working_folder;
  // Out of reach of the terminal and of signals to this process's group.
  bool new_session = false;
  // A network namespace to start in.
  int network_namespace = -1;
  // Lets the child of a user who is not root go on managing that user's namespaces.
  bool keep_namespace_capabilities = false;
};

// Returns once the program runs, with default signal handling; fails if it could not be run.
StatusOr<pid_t> Spawn(const SpawnOptions& options);
// Replaces this process, so it returns only on failure.
Status Exec(const Strings& command, const StringMap& environment);
// The exit code, or 128 plus the signal that ended it.
int WaitForExit(pid_t pid);

struct Captured {
  int exit_code = 0;
  std::string output;
};
// Runs a program to its end, with both of its output streams gathered into one.
StatusOr<Captured> Capture(SpawnOptions options);

// Readable once the process has exited; it can never come to mean another process.
StatusOr<Fd> OpenPidFd(pid_t pid);
void SignalPidFd(const Fd& process, int signal);
bool WaitUntilReadable(int fd, Nanos deadline);

// Blocks the signals, in later threads too, and delivers them through the descriptor instead.
StatusOr<Fd> ReceiveSignals(std::initializer_list<int> signals);
// The next signal's number, or 0 if none is waiting.
int NextSignal(const Fd& signals);
// "SIGTERM", or "signal 77".
std::string SignalName(int signal);

void RaiseOpenFileLimit();
// The user keeps the same ids, so files look as they did. The process must have one thread.
Status EnterUserNamespace();

}  // namespace shunter
