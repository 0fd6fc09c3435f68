#include "services/schedules/live_schedule.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "services/pipelines/records.h"
#include "services/schedules/timetable.h"

namespace shunter::schedules {
namespace {

// The controller's clock stands still while a machine sleeps, and ignores a change of its time.
constexpr Nanos kLongestSleep = 30 * kSecond;

}  // namespace

LiveSchedule::LiveSchedule(const Parts* parts, std::string name, const Controller::Waker& wake)
    : parts_(parts),
      submitters_(parts->store, parts->secrets),
      name_(std::move(name)),
      on_run_(parts->pipelines->Events().OnAnyRun([this, wake](const pipelines::RunEvent& event) {
        if (event.kind == pipelines::RunEvent::Kind::kEnded && event.job->schedule_name() == name_)
          wake();
      })) {}

StatusOr<std::optional<Nanos>> LiveSchedule::Reconcile() {
  vertex::Schedule schedule;
  int64_t position = 0;
  Strings active_runs;
  RETURN_IF_ERROR(parts_->store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(position, snapshot.PositionOf(name_));
    if (position == 0) return OkStatus();
    ASSIGN_OR_RETURN(active_runs, pipelines::LiveRunsOf(snapshot, name_));
    return snapshot.Load(name_, schedule);
  }));
  if (position <= parts_->last_held || schedule.state() != vertex::Schedule::ACTIVE)
    return std::nullopt;

  ASSIGN_OR_RETURN(const schedule::Cron cron, schedule::Cron::Parse(schedule.cron()));
  const Nanos now = NowNanos();
  const Nanos next_before = resource::FromTimestamp(schedule.next_run_time());
  Timetable timetable(cron, &schedule);
  if (const std::optional<Nanos> time = timetable.RunToStart(now, std::ssize(active_runs))) {
    RETURN_IF_ERROR(StartRun(cron, *time, schedule));
    return 0;
  }
  if (schedule.state() != vertex::Schedule::ACTIVE ||
      resource::FromTimestamp(schedule.next_run_time()) != next_before) {
    RETURN_IF_ERROR(Save(schedule));
    return 0;
  }
  // A run that is due but queued waits for another to end.
  const Nanos look = timetable.NextLook();
  return look <= now ? kLongestSleep : std::min(look - NowNanos(), kLongestSleep);
}

Status LiveSchedule::StartRun(const schedule::Cron& cron, Nanos time,
                              vertex::Schedule& schedule) const {
  const auto start = [&] {
    ASSIGN_OR_RETURN(const pipelines::Submitter submitter, submitters_.Get(name_));
    if (!submitter.member.empty() && std::ranges::count(parts_->members.List(), submitter.member,
                                                        &auth::NamedTokens::Entry::name) == 0)
      return PermissionDenied("The token of its owner, {}, has been revoked.", submitter.member);
    vertex::Schedule after = schedule;
    Timetable(cron, &after).Pass(OkStatus());
    const auto store_step = [&](store::Transaction& transaction, const vertex::PipelineJob&) {
      return transaction.Put(after);
    };
    return parts_->pipelines
        ->Start(submitter, schedule.create_pipeline_job_request(),
                {.schedule_name = name_, .schedule_time = time, .also = store_step})
        .status();
  };
  Status started = start();
  // A full disk says nothing about this run, which is tried again.
  if (started.ok() || absl::IsResourceExhausted(started) || absl::IsUnavailable(started))
    return started;
  Timetable(cron, &schedule).Pass(started);
  return Save(schedule);
}

Status LiveSchedule::Save(const vertex::Schedule& schedule) const {
  const auto put = [&](store::Transaction& transaction) { return transaction.Put(schedule); };
  return schedule.state() == vertex::Schedule::COMPLETED ? submitters_.Delete(name_, put)
                                                         : parts_->store->Write(put);
}

}  // namespace shunter::schedules
