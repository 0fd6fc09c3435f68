#include "services/jobs/watch_route.h"

#include "base/event.h"
#include "services/logs/job_logs.h"

namespace shunter::jobs {
namespace {

using supervisor::LogStream;

constexpr Nanos kLongestWatch = 20 * kSecond;
// A queued job has no log folder to watch yet, and a watch can be refused.
constexpr Nanos kRecheckInterval = kSecond;
// Trials write to folders of their own, which are not watched.
constexpr Nanos kSleepAmongTrials = 250 * kMillisecond;

std::string_view NameOf(LogStream stream) {
  switch (stream) {
    case LogStream::kStdout:
      return "stdout";
    case LogStream::kStderr:
      return "stderr";
    case LogStream::kProgress:
      return "progress";
    case LogStream::kWarning:
      return "warning";
    case LogStream::kError:
      return "error";
    default:
      return "info";
  }
}

StatusOr<logs::Cursor> CursorOf(const Json& body, const std::string& folder) {
  const Json& given = JsonField(body, "cursor");
  if (!given.is_object() && body.contains("tail"))
    return logs::CursorBeforeLast(folder, JsonInt(body, "tail"));
  logs::Cursor cursor;
  for (const auto& item : given.items()) cursor[item.key()] = JsonInt(given, item.key());
  return cursor;
}

http::Response Answer(const JobSnapshot& job_snapshot, const logs::Batch& batch,
                      const logs::Cursor& cursor) {
  // Written directly: a tree of JSON values would take several times as long for a chatty job.
  Strings lines;
  for (const logs::JobLine& line : batch.lines) {
    lines.push_back(
        Format(R"({{"time":"{}","task":{},"stream":"{}","text":{}{}}})", line.time,
               DumpJson(line.task), NameOf(line.stream), DumpJson(line.text),
               line.trial.empty() ? "" : Format(R"(,"trial":{})", DumpJson(line.trial))));
  }
  return http::JsonTextResponse(Format(R"({{"job":{},"lines":[{}],"cursor":{},"more":{}}})",
                                       job_snapshot.json, Join(lines, ","), DumpJson(cursor),
                                       batch.more || job_snapshot.more));
}

}  // namespace

StatusOr<http::Response> WatchJob(const http::Request& request, const SnapshotReader& snapshot_of,
                                  const JobPaths& paths, JobEvents& events, Watcher& watcher) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  ASSIGN_OR_RETURN(JobSnapshot job_snapshot, snapshot_of(body));
  const std::string folder = paths.LogFolderOf(job_snapshot.name);
  const bool with_lines = JsonField(body, "lines") == true;
  ASSIGN_OR_RETURN(logs::Cursor cursor, CursorOf(body, folder));

  Event changed;
  const auto on_job = events.OnJob(job_snapshot.name, [&](const JobEvent&) { changed.Notify(); });
  const auto on_lines =
      with_lines ? watcher.OnFolderChange(folder, [&] { changed.Notify(); }) : nullptr;
  const Nanos sleep = with_lines && job_snapshot.trials ? kSleepAmongTrials : kRecheckInterval;
  for (const Nanos deadline = NowNanos() + kLongestWatch;; changed.WaitUntil(NowNanos() + sleep)) {
    // The job first: if it has ended, the lines that are read after that are all there will be.
    ASSIGN_OR_RETURN(job_snapshot, snapshot_of(body));
    ASSIGN_OR_RETURN(
        const logs::Batch batch,
        with_lines ? logs::ReadAfter(folder, cursor, job_snapshot.trials) : logs::Batch());
    const bool news = !batch.lines.empty() || job_snapshot.changed || job_snapshot.more ||
                      vertex::JobState_Name(job_snapshot.state) != JsonString(body, "state");
    if (news || spec::HasEnded(job_snapshot.state) || NowNanos() >= deadline)
      return Answer(job_snapshot, batch, cursor);
  }
}

}  // namespace shunter::jobs
