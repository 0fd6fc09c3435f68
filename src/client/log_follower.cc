#include "client/log_follower.h"

#include <algorithm>

#include "api/resource/names.h"
#include "base/file.h"
#include "client/backoff.h"

namespace shunter::client {
namespace {

// A project has 60, and the console and other people need some.
constexpr size_t kReadsInAMinute = 40;
constexpr int64_t kPageSize = 1000;
// From an entry's receipt until a query finds it; and from its writing until its receipt.
constexpr Nanos kLongestIndexing = 15 * kSecond;
constexpr Nanos kLongestDelivery = kHour;

Nanos TimeOf(const Json& entry, const std::string& field) {
  return ParseTimestamp(JsonString(entry, field)).value_or(0);
}

std::string_view TextIn(const Json& object, const std::string& key) {
  const Json& field = JsonField(object, key);
  return field.is_string() ? field.get_ref<const std::string&>() : std::string_view("");
}

// The line refers to `entry`, and to what is added to `made`.
LogLine LineOf(const Json& entry, std::deque<std::string>& made) {
  LogLine line{.time = TimeOf(entry, "timestamp"),
               .task = TextIn(JsonField(JsonField(entry, "resource"), "labels"), "task_name"),
               .text = TextIn(entry, "textPayload"),
               .trial = TextIn(JsonField(entry, "labels"), "ml.googleapis.com/trial_id")};
  if (const Json& payload = JsonField(entry, "jsonPayload"); payload.is_object()) {
    line.text = JsonField(payload, "message").is_string() ? TextIn(payload, "message")
                                                          : made.emplace_back(DumpJson(payload));
  }
  if (line.text.ends_with('\n')) line.text.remove_suffix(1);
  const std::string severity = JsonString(entry, "severity");
  const bool calm = severity.empty() || Contains("DEFAULT DEBUG INFO NOTICE", severity);
  if (line.task != "service") {
    line.stream = calm ? "stdout" : "stderr";
  } else if (calm) {
    line.stream = "info";
  } else {
    line.stream = severity == "WARNING" ? "warning" : "error";
  }
  return line;
}

bool IsLast(const LogLine& line) {
  return line.task == "service" && line.trial.empty() &&
         (line.text.starts_with("Job completed") || line.text.starts_with("Job failed") ||
          line.text.starts_with("Job cancel"));
}

}  // namespace

LogFollower::LogFollower(Connection* connection, const std::string& job_name, Nanos create_time,
                         std::optional<int64_t> tail)
    : connection_(connection),
      project_(resource::ParseName(job_name).value_or(resource::Name()).project),
      job_id_(BaseName(job_name)),
      tail_(tail),
      written_from_(create_time - kMinute) {}

Json LogFollower::Request(std::string_view order) const {
  return {
      {"resourceNames", Json::array({"projects/" + project_})},
      {"filter",
       Format(R"(resource.type="ml_job" AND resource.labels.job_id="{}" AND )"
              R"(timestamp>="{}" AND receiveTimestamp>="{}")",
              job_id_, FormatTimestamp(std::max(written_from_, received_from_ - kLongestDelivery)),
              FormatTimestamp(received_from_))},
      {"orderBy", Format("timestamp {}", order)},
      {"pageSize", kPageSize}};
}

StatusOr<Json> LogFollower::ReadPage(const Json& request, const std::function<bool()>& give_up) {
  if (recent_reads_.size() == kReadsInAMinute) {
    if (!Pause(recent_reads_.front() + kMinute - NowNanos(), give_up))
      return absl::CancelledError("Interrupted.");
    recent_reads_.pop_front();
  }
  recent_reads_.push_back(NowNanos());
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   connection_->Send({.method = "POST",
                                      .url = "/v2/entries:list",
                                      .headers = {"Content-Type: application/json"},
                                      .body = DumpJson(request),
                                      .give_up = give_up}));
  return ParseJsonObject(response.body);
}

Status LogFollower::PassOn(const Json& entries, const LineSink& take) {
  std::vector<LogLine> lines;
  std::deque<std::string> made;
  for (const Json& entry : entries) {
    const std::string id = JsonString(entry, "insertId") + JsonString(entry, "timestamp");
    if (!seen_.emplace(id, TimeOf(entry, "receiveTimestamp")).second) continue;
    saw_end_ = IsLast(lines.emplace_back(LineOf(entry, made))) || saw_end_;
  }
  return lines.empty() ? OkStatus() : take(lines);
}

Status LogFollower::ReadTail(const LineSink& take, const std::function<bool()>& give_up) {
  const auto wanted = static_cast<size_t>(tail_.value_or(0));
  Json entries = Json::array();
  for (Json request = Request("desc"); entries.size() <= wanted;) {
    ASSIGN_OR_RETURN(const Json page, ReadPage(request, give_up));
    for (const Json& entry : JsonField(page, "entries")) entries.push_back(entry);
    request["pageToken"] = JsonString(page, "nextPageToken");
    if (JsonString(page, "nextPageToken").empty()) break;
  }
  std::ranges::reverse(entries.get_ref<Json::array_t&>());
  const auto first = entries.end() - static_cast<ptrdiff_t>(std::min(wanted, entries.size()));
  // Later polls reach back to the oldest of these, so those before the tail count as seen.
  if (first != entries.begin()) written_from_ = TimeOf(entries.front(), "timestamp") + kMillisecond;
  RETURN_IF_ERROR(PassOn(Json(entries.begin(), first), [](const auto&) { return OkStatus(); }));
  tail_.reset();
  return PassOn(Json(first, entries.end()), take);
}

Status LogFollower::Poll(const LineSink& take, const std::function<bool()>& give_up) {
  const Nanos complete_until = connection_->Now() - kLongestIndexing;
  if (tail_) {
    RETURN_IF_ERROR(ReadTail(take, give_up));
  } else {
    for (Json request = Request("asc");;) {
      ASSIGN_OR_RETURN(const Json page, ReadPage(request, give_up));
      RETURN_IF_ERROR(PassOn(JsonField(page, "entries"), take));
      request["pageToken"] = JsonString(page, "nextPageToken");
      if (JsonString(page, "nextPageToken").empty()) break;
    }
  }
  received_from_ = std::max(received_from_, complete_until - (complete_until % kMillisecond));
  std::erase_if(seen_, [&](const auto& entry) { return entry.second < received_from_; });
  return OkStatus();
}

}  // namespace shunter::client
