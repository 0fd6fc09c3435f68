#include "services/schedules/schedule_service.h"

#include <google/protobuf/util/message_differencer.h>

#include "api/operations/kind.h"
#include "api/resource/fields.h"
#include "services/schedules/settings.h"
#include "services/schedules/timetable.h"

namespace shunter::schedules {
namespace {

using google::protobuf::Empty;
using vertex::Schedule;

const operations::Kind& Schedules() {
  static const operations::Kind kKind(Schedule::default_instance(), {"schedules"});
  return kKind;
}

// It changes the schedule, which must not have completed.
StatusOr<Timetable> TimetableOf(Schedule& schedule) {
  if (schedule.state() == Schedule::COMPLETED)
    return FailedPrecondition("The schedule {} has completed. Make a new one.", schedule.name());
  ASSIGN_OR_RETURN(const auto cron, schedule::Cron::Parse(schedule.cron()));
  return Timetable(cron, &schedule);
}

}  // namespace

ScheduleService::ScheduleService(Parts parts)
    : parts_(std::move(parts)),
      submitters_(parts_.store, parts_.secrets),
      active_({.scan = [this] { return submitters_.Schedules(); },
               .load =
                   [this](const std::string& name, const Controller::Waker& wake) {
                     return std::make_unique<LiveSchedule>(&parts_, name, wake);
                   }}) {}

StatusOr<Schedule> ScheduleService::Create(const rpc::Caller& caller,
                                           const vertex::CreateScheduleRequest& request) {
  Schedule schedule;
  ASSIGN_OR_RETURN(*schedule.mutable_name(), Schedules().NameFor(request.parent(), ""));
  schedule.set_state(Schedule::ACTIVE);
  *schedule.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *schedule.mutable_start_time() = schedule.create_time();
  RETURN_IF_ERROR(TakeSettings(request.schedule(), {}, schedule));
  RETURN_IF_ERROR(CheckSettings(schedule));
  ASSIGN_OR_RETURN(const pipelines::Submitter submitter,
                   parts_.pipelines->Check(caller, schedule.create_pipeline_job_request()));
  ASSIGN_OR_RETURN(Timetable timetable, TimetableOf(schedule));
  timetable.BeginAt(NowNanos());
  RETURN_IF_ERROR(Save(schedule, submitter));
  active_.Add(schedule.name());
  return schedule;
}

StatusOr<Schedule> ScheduleService::Update(const rpc::Caller& caller,
                                           const vertex::UpdateScheduleRequest& request) {
  Schedule schedule;
  RETURN_IF_ERROR(Change(request.schedule().name(), [&](Schedule& stored) {
    schedule = stored;
    RETURN_IF_ERROR(TakeSettings(request.schedule(), request.update_mask(), schedule));
    RETURN_IF_ERROR(CheckSettings(schedule));
    ASSIGN_OR_RETURN(Timetable timetable, TimetableOf(schedule));
    timetable.BeginAt(NowNanos());
    if (google::protobuf::util::MessageDifferencer::Equals(stored.create_pipeline_job_request(),
                                                           schedule.create_pipeline_job_request()))
      return Save(schedule);
    ASSIGN_OR_RETURN(const pipelines::Submitter submitter,
                     parts_.pipelines->Check(caller, schedule.create_pipeline_job_request()));
    // When an administrator changes a member's schedule, its runs stay that member's.
    ASSIGN_OR_RETURN(const pipelines::Submitter owner, submitters_.Get(schedule.name()));
    return Save(schedule, submitter.member == owner.member ? submitter : owner);
  }));
  return schedule;
}

StatusOr<Empty> ScheduleService::Pause(const std::string& name) {
  RETURN_IF_ERROR(Change(name, [&](Schedule& schedule) {
    if (schedule.state() == Schedule::PAUSED) return OkStatus();
    ASSIGN_OR_RETURN(Timetable timetable, TimetableOf(schedule));
    timetable.Pause(NowNanos());
    return Save(schedule);
  }));
  return Empty();
}

StatusOr<Empty> ScheduleService::Resume(const std::string& name, bool catch_up) {
  RETURN_IF_ERROR(Change(name, [&](Schedule& schedule) {
    if (schedule.state() == Schedule::ACTIVE)
      return FailedPrecondition("The schedule {} is not paused.", schedule.name());
    ASSIGN_OR_RETURN(Timetable timetable, TimetableOf(schedule));
    timetable.Resume(NowNanos(), catch_up);
    return Save(schedule);
  }));
  return Empty();
}

// Its runs stay, and go on.
StatusOr<google::longrunning::Operation> ScheduleService::Delete(const std::string& name) {
  google::longrunning::Operation operation;
  RETURN_IF_ERROR(Change(name, [&](const Schedule& schedule) {
    return submitters_.Delete(schedule.name(), [&](store::Transaction& transaction) {
      ASSIGN_OR_RETURN(operation, operations::RecordDeletion(transaction, schedule.name()));
      return transaction.Delete(schedule.name());
    });
  }));
  return operation;
}

Status ScheduleService::Change(const std::string& name,
                               const std::function<Status(Schedule&)>& change) {
  ASSIGN_OR_RETURN(const std::string stored, Schedules().Canonical(name));
  return active_.Change(stored, [&](Controller::Resource&) {
    ASSIGN_OR_RETURN(Schedule schedule, parts_.store->Get<Schedule>(stored));
    return change(schedule);
  });
}

Status ScheduleService::Save(Schedule& schedule,
                             const std::optional<pipelines::Submitter>& submitter) const {
  *schedule.mutable_update_time() = resource::ToTimestamp(NowNanos());
  const auto put = [&](store::Transaction& transaction) { return transaction.Put(schedule); };
  return submitter ? submitters_.Put(schedule.name(), *submitter, put) : parts_.store->Write(put);
}

void ScheduleService::AddMethods(rpc::MethodTable& methods) {
  using Caller = const rpc::Caller&;
  const std::string service = "google.cloud.aiplatform.v1.ScheduleService/";
  methods.Add<vertex::CreateScheduleRequest>(service + "CreateSchedule",
                                             std::bind_front(&ScheduleService::Create, this));
  methods.Add<vertex::UpdateScheduleRequest>(service + "UpdateSchedule",
                                             std::bind_front(&ScheduleService::Update, this));
  Schedules().AddGet<vertex::GetScheduleRequest, Schedule>(service + "GetSchedule", parts_.store,
                                                           methods);
  Schedules().AddList<vertex::ListSchedulesRequest, vertex::ListSchedulesResponse>(
      service + "ListSchedules", parts_.store, methods);
  methods.Add<vertex::PauseScheduleRequest>(
      service + "PauseSchedule",
      [this](Caller, const auto& request) { return Pause(request.name()); });
  methods.Add<vertex::ResumeScheduleRequest>(
      service + "ResumeSchedule",
      [this](Caller, const auto& request) { return Resume(request.name(), request.catch_up()); });
  methods.Add<vertex::DeleteScheduleRequest>(
      service + "DeleteSchedule",
      [this](Caller, const auto& request) { return Delete(request.name()); });
}

}  // namespace shunter::schedules
