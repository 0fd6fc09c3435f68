#include "cli/views/schedule_view.h"

#include "api/resource/fields.h"
#include "base/file.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

std::string MinuteOf(const google::protobuf::Timestamp& time) {
  return ReplaceAll(FormatTimestamp(resource::FromTimestamp(time)).substr(0, 16), "T", " ") +
         " UTC";
}

std::string RunCountOf(const vertex::Schedule& schedule) {
  if (schedule.max_run_count() == 0) return std::to_string(schedule.started_run_count());
  return Format("{} of {}", schedule.started_run_count(), schedule.max_run_count());
}

}  // namespace

std::string NextRunOf(const vertex::Schedule& schedule) {
  if (schedule.state() != vertex::Schedule::ACTIVE || !schedule.has_next_run_time()) return "";
  const Nanos left = resource::FromTimestamp(schedule.next_run_time()) - NowNanos();
  return Format("{} ({})", MinuteOf(schedule.next_run_time()),
                left > 0 ? "in " + FormatDuration(left) : "waiting");
}

Status PrintSchedules(const std::vector<vertex::Schedule>& schedules, bool json) {
  if (json) {
    Json all = Json::array();
    for (const vertex::Schedule& schedule : schedules)
      all.push_back(Json::parse(resource::ToJson(schedule)));
    return Print(DumpJson(all, 2));
  }
  if (schedules.empty()) {
    Notice("No schedules in this project and region.");
    return OkStatus();
  }
  std::vector<Strings> rows = {{"ID", "NAME", "STATE", "CRON", "RUNS", "NEXT"}};
  for (const vertex::Schedule& one : schedules) {
    rows.push_back({BaseName(one.name()), one.display_name(),
                    vertex::Schedule::State_Name(one.state()), one.cron(), RunCountOf(one),
                    NextRunOf(one)});
  }
  return PrintTable(rows);
}

Status PrintSchedule(const vertex::Schedule& schedule, const std::vector<Json>& runs) {
  std::vector<Strings> rows = {{"name", schedule.name()},
                               {"display name", schedule.display_name()},
                               {"state", vertex::Schedule::State_Name(schedule.state())},
                               {"cron", schedule.cron()},
                               {"starts", MinuteOf(schedule.start_time())}};
  if (schedule.has_end_time()) rows.push_back({"ends", MinuteOf(schedule.end_time())});
  if (const int64_t most = schedule.max_concurrent_active_run_count(); most > 0) {
    rows.push_back({"at once", Format("{}; more {}", Counted(most, "run"),
                                      schedule.allow_queueing() ? "wait" : "are skipped")});
  }
  rows.push_back({"runs started", RunCountOf(schedule)});
  if (const std::string next = NextRunOf(schedule); !next.empty())
    rows.push_back({"next run", next});
  if (schedule.has_last_scheduled_run_response()) {
    const auto& last = schedule.last_scheduled_run_response();
    rows.push_back(
        {"last due", Format("{}: {}", MinuteOf(last.scheduled_run_time()), last.run_response())});
  }
  for (const Json& run : runs) {
    rows.push_back({&run == &runs.front() ? "latest runs" : "",
                    Format("{}  {}", BaseName(JsonString(run, "name")),
                           ReplaceAll(JsonString(run, "state"), "PIPELINE_STATE_", ""))});
  }
  return PrintTable(rows);
}

}  // namespace shunter::cli
