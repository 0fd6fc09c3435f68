#pragma once

#include <cstdint>
#include <optional>

#include "api/schedule/cron.h"
#include "api/spec/job_shape.h"
#include "google/cloud/aiplatform/v1/schedule.pb.h"

namespace shunter::schedules {

// Decides when a schedule's runs start, which are skipped, and when it is complete. It changes the
// schedule that it is given, and does no I/O.
class Timetable {
 public:
  Timetable(schedule::Cron cron, vertex::Schedule* schedule) : cron_(cron), schedule_(schedule) {}

  // Drops every run that has not started, as a creation or an update does.
  void BeginAt(Nanos now);
  void Pause(Nanos now);
  void Resume(Nanos now, bool catch_up);

  // Skips the due runs that exceed the limits, given so many runs that have not ended. Returns the
  // time of the run that is to start now, if there is one.
  std::optional<Nanos> RunToStart(Nanos now, int64_t active_runs);
  // Goes past that run, which was `started` or refused.
  void Pass(const Status& started);
  // When RunToStart() has something new to say, unless a run ends first.
  Nanos NextLook() const;

 private:
  Nanos NextRunTime() const;
  void SetNextRunTime(Nanos time);
  Nanos EndTime() const;
  bool IsQueued(Nanos run_time) const;
  void SkipAllButLast(int64_t count, Nanos now);
  void Report(Nanos run_time, const std::string& response);

  const schedule::Cron cron_;
  vertex::Schedule* schedule_;
};

}  // namespace shunter::schedules
