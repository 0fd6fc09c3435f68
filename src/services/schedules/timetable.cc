#include "services/schedules/timetable.h"

#include <algorithm>
#include <deque>

#include "api/resource/fields.h"
#include "base/text.h"

namespace shunter::schedules {
namespace {

using resource::FromTimestamp;
using resource::ToTimestamp;
using vertex::Schedule;

// However high the schedule's own limit is, since the due runs are counted again before each start.
constexpr int64_t kMaxStartsAtOnce = 1000;

}  // namespace

void Timetable::BeginAt(Nanos now) {
  const Nanos start = FromTimestamp(schedule_->start_time());
  SetNextRunTime(cron_.Next(start > now ? start - 1 : now));
}

void Timetable::Pause(Nanos now) {
  schedule_->set_state(Schedule::PAUSED);
  *schedule_->mutable_last_pause_time() = ToTimestamp(now);
}

void Timetable::Resume(Nanos now, bool catch_up) {
  schedule_->set_state(Schedule::ACTIVE);
  schedule_->set_catch_up(catch_up);
  *schedule_->mutable_last_resume_time() = ToTimestamp(now);
  if (!catch_up) BeginAt(now);
}

std::optional<Nanos> Timetable::RunToStart(Nanos now, int64_t active_runs) {
  const int64_t most_active = schedule_->max_concurrent_active_run_count();
  const int64_t room =
      most_active > 0 ? std::max<int64_t>(most_active - active_runs, 0) : INT64_MAX;
  if (NextRunTime() <= now && !IsQueued(NextRunTime()))
    SkipAllButLast(std::min({room, schedule_->max_concurrent_run_count(), kMaxStartsAtOnce}), now);
  const int64_t most = schedule_->max_run_count();
  if ((most > 0 && schedule_->started_run_count() >= most) ||
      (NextRunTime() == kNever && EndTime() <= now)) {
    schedule_->set_state(Schedule::COMPLETED);
    schedule_->clear_next_run_time();
  }
  if (NextRunTime() > now || room == 0) return std::nullopt;
  return NextRunTime();
}

void Timetable::Pass(const Status& started) {
  Report(NextRunTime(), started.ok() ? "OK" : "Not started. " + MessageOf(started));
  if (started.ok()) schedule_->set_started_run_count(schedule_->started_run_count() + 1);
  SetNextRunTime(cron_.Next(NextRunTime()));
}

Nanos Timetable::NextLook() const { return std::min(NextRunTime(), EndTime()); }

Nanos Timetable::NextRunTime() const {
  return schedule_->has_next_run_time() ? FromTimestamp(schedule_->next_run_time()) : kNever;
}

void Timetable::SetNextRunTime(Nanos time) {
  if (time == kNever || time > EndTime()) {
    schedule_->clear_next_run_time();
  } else {
    *schedule_->mutable_next_run_time() = ToTimestamp(time);
  }
}

Nanos Timetable::EndTime() const {
  return schedule_->has_end_time() ? FromTimestamp(schedule_->end_time()) : kNever;
}

bool Timetable::IsQueued(Nanos run_time) const {
  return schedule_->allow_queueing() ||
         (schedule_->catch_up() && run_time <= FromTimestamp(schedule_->last_resume_time()));
}

void Timetable::SkipAllButLast(int64_t count, Nanos now) {
  std::deque<Nanos> kept;
  int64_t skipped = 0;
  Nanos last_skipped = 0;
  Nanos time = NextRunTime();
  for (; time <= std::min(now, EndTime()); time = cron_.Next(time)) {
    kept.push_back(time);
    if (std::ssize(kept) <= count) continue;
    ++skipped;
    last_skipped = kept.front();
    kept.pop_front();
  }
  if (skipped == 0) return;
  Report(last_skipped,
         Format("Skipped {}, which would have exceeded {}. allowQueueing keeps such runs.",
                Counted(skipped, "run"),
                count == schedule_->max_concurrent_run_count() ? "maxConcurrentRunCount"
                                                               : "maxConcurrentActiveRunCount"));
  SetNextRunTime(kept.empty() ? time : kept.front());
}

void Timetable::Report(Nanos run_time, const std::string& response) {
  Schedule::RunResponse& last = *schedule_->mutable_last_scheduled_run_response();
  *last.mutable_scheduled_run_time() = ToTimestamp(run_time);
  last.set_run_response(response);
}

}  // namespace shunter::schedules
