#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace shunter::supervisor {

// How a replica's command ended.
struct Exit {
  // Stored as numbers that a later service reads: add at the end.
  enum class Cause : uint8_t {
    kExited,       // `code` is its exit code.
    kSignalled,    // `code` is the signal.
    kOutOfMemory,  // The kernel killed it for memory.
    kStartError,   // It never ran; `detail` says why.
    kLost,         // Its supervisor or machine went away; `detail` says how.
    kPreempted,    // The engine took its machine back; `detail` says why.
    kWithdrawn,    // Its gang could not be placed whole, and nothing of it ran.
    kRefused,      // The engine cannot run it, or was told to end it; `detail` says why.
  };

  Cause cause = Cause::kExited;
  int code = 0;
  std::string detail;

  bool Succeeded() const { return cause == Cause::kExited && code == 0; }
  // As a shell would report it.
  int ShellStatus() const;
  // SIGABRT or SIGSEGV, directly or as the exit code of a wrapper.
  bool Crashed() const;
  // Ended by some other signal, and so not by its own choice.
  bool Interrupted() const;
  // It neither exited by itself nor failed to start. A job goes on without a reducer that ends so.
  bool WasStruckDown() const;
  // "exited with status 3", "was killed by SIGTERM".
  std::string Describe() const;
};

struct ReplicaStatus {
  enum class Phase : uint8_t { kPending, kRunning, kEnded };

  Phase phase = Phase::kPending;
  Nanos start_time = 0;
  int restarts = 0;
  // When its command exited. That is set a little before it has ended, and the rest holds only
  // then.
  Nanos end_time = 0;
  Exit exit;
  // It had been asked to stop by then, so its exit tells nothing about the job.
  bool stopped = false;
  // Its supervisor stopped it because the job had reached its timeout.
  bool timed_out = false;
  // The last time that a signal from outside ended its command, and how. A restart in place keeps
  // these, since peers may yet fail because of it.
  Nanos interruption_time = 0;
  Exit interruption;
};

// A status file holds a line of JSON for each change, of which the last whole one counts.
std::string StatusLine(const ReplicaStatus& status);
ReplicaStatus LastStatusIn(std::string_view text);
Status AppendStatus(const std::string& path, const ReplicaStatus& status);
// A missing file is a pending replica.
StatusOr<ReplicaStatus> ReadStatus(const std::string& path);

}  // namespace shunter::supervisor
