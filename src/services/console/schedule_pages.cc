#include "api/store/owners.h"
#include "google/cloud/aiplatform/v1/schedule.pb.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"

namespace shunter::console {
namespace {

Json ScheduleRow(const vertex::Schedule& schedule) {
  return {{"name", schedule.name()},
          {"id", BaseName(schedule.name())},
          {"displayName", schedule.display_name()},
          {"state", vertex::Schedule::State_Name(schedule.state())},
          {"cron", schedule.cron()},
          {"pipeline", schedule.create_pipeline_job_request().pipeline_job().display_name()},
          {"created", MillisecondsOf(schedule.create_time())},
          {"ends", MillisecondsOf(schedule.end_time())},
          {"nextRun", MillisecondsOf(schedule.next_run_time())},
          {"lastRun", MillisecondsOf(schedule.last_scheduled_run_response().scheduled_run_time())},
          {"lastResponse", schedule.last_scheduled_run_response().run_response()},
          {"runCount", schedule.started_run_count()},
          {"maxRunCount", schedule.max_run_count()},
          {"maxActiveRuns", schedule.max_concurrent_active_run_count()}};
}

}  // namespace

StatusOr<Json> ListSchedules(const Parts& parts, const StringMap& /*query*/) {
  Json rows = Json::array();
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    vertex::Schedule schedule;
    return snapshot.Scan({.collection = "projects/*/schedules", .is_pattern = true}, schedule,
                         [&](int64_t) {
                           rows.emplace_back(ScheduleRow(schedule))["owner"] =
                               store::OwnerOf(snapshot, schedule.name()).value_or("");
                           return true;
                         });
  }));
  for (Json& row : rows) AddPlace(parts, JsonString(row, "name"), row);
  return Json{{"schedules", rows}};
}

}  // namespace shunter::console
