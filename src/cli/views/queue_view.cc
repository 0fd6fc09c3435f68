#include "cli/views/queue_view.h"

#include <algorithm>

#include "cli/terminal.h"
#include "cli/views/job_view.h"

namespace shunter::cli {
namespace {

std::string MemberIn(const Json& entry) { return ShownMember(JsonString(entry, "member")); }

Strings GpusIn(const Json& entry) {
  Strings ids;
  for (const Json& id : JsonField(entry, "gpus")) {
    if (id.is_string()) ids.push_back(id.get<std::string>());
  }
  return ids;
}

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

Nanos TimeIn(const Json& entry, const std::string& field) {
  return ParseTimestamp(JsonString(entry, field)).value_or(0);
}

std::string WholeSeconds(Nanos length) {
  return length < kSecond ? "0s" : FormatDuration(length / kSecond * kSecond);
}

std::string RankIn(const Json& job) {
  if (JsonField(job, "givingWay") == true) return "spot, stopping";
  return JsonField(job, "spot") == true ? "spot" : std::to_string(JsonInt(job, "priority"));
}

std::string SummaryOfQueue(const Json& queue) {
  Strings idle;
  for (const Json& machine : JsonField(queue, "machines"))
    std::ranges::move(GpusIn(machine), std::back_inserter(idle));
  const size_t all = idle.size();
  for (const Json& job : JsonField(queue, "running")) {
    for (const std::string& id : GpusIn(job)) std::erase(idle, id);
  }
  std::string text = Format("{} running, {} waiting.", JsonField(queue, "running").size(),
                            JsonInt(queue, "waitingCount"));
  if (all > 0) text += Format(" {} of {} in use", all - idle.size(), Counted(all, "GPU"));
  if (all > 0) text += idle.empty() ? "." : Format("; idle: {}.", Join(idle, ","));
  return text;
}

std::vector<Strings> MemberRows(const Json& queue) {
  std::vector<Strings> rows = {{"MEMBER", "GPUS", "RUNNING", "WAITING", "RECENT USE"}};
  for (const Json& member : JsonField(queue, "members")) {
    const Json& use = JsonField(member, "recentUse");
    rows.push_back({MemberIn(member), std::to_string(JsonInt(member, "gpuCount")),
                    std::to_string(JsonInt(member, "running")),
                    std::to_string(JsonInt(member, "waiting")),
                    Format("{:.0f}%", use.is_number() ? 100 * use.get<double>() : 0)});
  }
  return rows;
}

std::vector<Strings> RunningRows(const Json& queue) {
  const Nanos now = TimeIn(queue, "time");
  std::vector<Strings> rows = {{"ID", "MEMBER", "ON GPUS", "PRIORITY", "HELD", "ENDS IN", "NAME"}};
  for (const Json& job : JsonField(queue, "running")) {
    rows.push_back({JsonString(job, "id"), MemberIn(job), OrDash(Join(GpusIn(job), ",")),
                    RankIn(job), WholeSeconds(now - TimeIn(job, "since")),
                    job.contains("endsBy") ? WholeSeconds(TimeIn(job, "endsBy") - now) : "-",
                    JsonString(job, "displayName")});
  }
  return rows;
}

std::vector<Strings> WaitingRows(const Json& queue) {
  std::vector<Strings> rows = {
      {"PLACE", "ID", "MEMBER", "GPUS", "PRIORITY", "WAITED", "NAME", "REASON"}};
  for (const Json& job : JsonField(queue, "waiting")) {
    rows.push_back({std::to_string(JsonInt(job, "place")), JsonString(job, "id"), MemberIn(job),
                    std::to_string(JsonInt(job, "gpuCount")), RankIn(job),
                    WholeSeconds(TimeIn(queue, "time") - TimeIn(job, "since")),
                    JsonString(job, "displayName"), JsonString(job, "message")});
  }
  return rows;
}

}  // namespace

Status PrintQueue(const Json& queue) {
  RETURN_IF_ERROR(Print(Printable(SummaryOfQueue(queue))));
  for (const auto& rows : {MemberRows(queue), RunningRows(queue), WaitingRows(queue)}) {
    if (rows.size() == 1) continue;
    RETURN_IF_ERROR(Print(""));
    RETURN_IF_ERROR(PrintTable(rows));
  }
  return OkStatus();
}

StringMap QueueNotesOf(client::Connection& connection, const Strings& ids) {
  if (ids.empty() || connection.IsGoogle()) return {};
  const Json queue =
      connection.Call("POST", "/shunter/v1/queue", DumpJson({{"jobs", ids}})).value_or(Json());
  StringMap notes;
  for (const Json& job : JsonField(queue, "running")) {
    const Strings gpus = GpusIn(job);
    if (gpus.empty()) continue;
    notes[JsonString(job, "id")] =
        Format("holds GPU{} {}", gpus.size() > 1 ? "s" : "", Join(gpus, ","));
  }
  for (const Json& job : JsonField(queue, "waiting")) {
    notes[JsonString(job, "id")] =
        Format("place {} of {}: {}", JsonInt(job, "place"), JsonInt(queue, "waitingCount"),
               JsonString(job, "message"));
  }
  return notes;
}

}  // namespace shunter::cli
