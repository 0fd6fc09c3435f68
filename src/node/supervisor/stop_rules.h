#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "node/supervisor/activity.h"
#include "node/supervisor/supervisor.h"

namespace shunter::supervisor {

// After the primary has succeeded, a replica has this long to finish, unless it is idle for so
// long.
inline constexpr Nanos kLongestTimeToFinish = 10 * kMinute;
inline constexpr Nanos kLongestIdleTime = 5 * kSecond;

// Decides when a replica is to stop though nobody has asked it to. Each supervisor applies these
// rules itself, so that they hold while the service is away.
class StopRules {
 public:
  enum class Finding : uint8_t {
    kNothing,
    // Found once, of a replica that has gone on working after the primary's success.
    kStillWorking,
    // The rest are reasons to stop.
    kTimedOut,
    kIdle,
    kOutOfTimeToFinish,
    // It is a reducer, and every worker has ended.
    kNobodyToServe,
  };

  StopRules(const ReplicaPlan* plan, Nanos start_time);

  Nanos NextLook() const { return std::min(deadline_, next_look_); }
  Finding Look(Nanos now);
  // Always false in the primary.
  bool PrimaryHasSucceeded();

 private:
  const ReplicaPlan* plan_;
  Nanos deadline_;
  Nanos next_look_;
  // These two are 0 until the primary has succeeded.
  Nanos primary_end_ = 0;
  Nanos last_busy_ = 0;
  bool reported_work_ = false;
  ActivityMeter activity_;
};

// Asks every replica of an attempt to stop. The first request's `kill_time` stands.
Status RequestStop(const std::string& stop_file, Nanos kill_time);
// Nothing until a stop has been requested.
std::optional<Nanos> RequestedKillTime(const std::string& stop_file);

}  // namespace shunter::supervisor
