#include "services/jobs/watch_route.h"

#include <fmt/format.h>

#include "base/event.h"
#include "services/logs/job_logs.h"
#include "services/logs/record_content.h"

namespace shunter::jobs {
namespace {

using supervisor::LogStream;

constexpr size_t kBatchBytes = size_t{1} << 20U;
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
  if (!given.is_object() && body.contains("tail")) {
    ASSIGN_OR_RETURN(const Strings files, logs::FilesIn(folder));
    return logs::CursorBeforeLast(folder, files, JsonInt(body, "tail"));
  }
  logs::Cursor cursor;
  for (const auto& item : given.items()) cursor[item.key()] = JsonInt(given, item.key());
  return cursor;
}

// The lines of one answer, in either of the two forms.
class Lines {
 public:
  explicit Lines(bool as_text) : as_text_(as_text) {}

  // Takes about a megabyte from `cursor` on, and says whether there is more.
  StatusOr<bool> Read(const std::string& folder, const std::optional<Strings>& trials,
                      logs::Cursor& cursor) {
    ASSIGN_OR_RETURN(const Strings files, logs::FilesIn(folder, trials));
    if (trials) logs::ForgetEarlierTrials(*trials, cursor);
    size_t bytes = 0;
    return logs::Scan(folder, files, logs::Direction::kForward, cursor,
                      [&](const auto& file, const auto& record) {
                        Add(file, record);
                        bytes += record.text.size() + (as_text_ ? 30 : 100);
                        return bytes < kBatchBytes;
                      });
  }

  // A whole entry is shown as the lines that its program would have printed.
  void Add(const std::string& file, supervisor::LogRecord record) {
    const std::optional<logs::LoggedMessage> message = logs::MessageIn(record);
    if (!message) return AddLine(file, record);
    if (record.stream == LogStream::kEntry) record.stream = LogStream::kStderr;
    for (const std::string& line : Split(message->WithSeverity(), '\n'))
      AddLine(file, {.time = record.time, .stream = record.stream, .text = line});
  }

  void AddLine(const std::string& file, const supervisor::LogRecord& record) {
    const auto& [time, stream, text] = record;
    if (!as_text_) {
      Json& line = list_.emplace_back(Json{{"time", std::to_string(time)},
                                           {"task", logs::TaskOf(file, stream)},
                                           {"stream", NameOf(stream)},
                                           {"text", text}});
      if (const std::string trial = logs::TrialOf(file); !trial.empty()) line["trial"] = trial;
      return;
    }
    if (const std::pair source(&file, stream); std::exchange(source_, source) != source)
      text_ +=
          Format("@{} {} {}\n", logs::TaskOf(file, stream), NameOf(stream), logs::TrialOf(file));
    // Growing a large answer step by step would take longer than filling it.
    if (text_.size() > kBatchBytes / 64) text_.reserve(kBatchBytes);
    const fmt::format_int digits(time);
    text_.append(digits.data(), digits.size()).append(1, ' ').append(text).push_back('\n');
  }

  bool IsEmpty() const { return list_.empty() && text_.empty(); }
  // `fields` are the rest of the answer's JSON.
  http::Response Answer(const std::string& fields) && {
    if (!as_text_)
      return http::JsonTextResponse(Format(R"({{{},"lines":{}}})", fields, DumpJson(list_)));
    text_.insert(0, Format("{{{}}}\n", fields));
    return {.headers = {{"Content-Type", "text/plain; charset=utf-8"}},
            .body = IsUtf8(text_) ? std::move(text_) : ToUtf8(text_)};
  }

 private:
  bool as_text_;
  Json list_ = Json::array();
  std::string text_;
  std::pair<const std::string*, LogStream> source_;
};

}  // namespace

StatusOr<http::Response> WatchJob(const http::Request& request, const SnapshotReader& snapshot_of,
                                  const JobPaths& paths, JobEvents& events, Watcher& watcher) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  ASSIGN_OR_RETURN(JobSnapshot job_snapshot, snapshot_of(body));
  const std::string folder = paths.LogFolderOf(job_snapshot.name);
  const bool as_text = JsonField(body, "lines") == "text";
  const bool with_lines = as_text || JsonField(body, "lines") == true;
  ASSIGN_OR_RETURN(logs::Cursor cursor, CursorOf(body, folder));

  Event changed;
  const auto on_job = events.OnJob(job_snapshot.name, [&](const JobEvent&) { changed.Notify(); });
  const auto on_lines =
      with_lines ? watcher.OnFolderChange(folder, [&] { changed.Notify(); }) : nullptr;
  const Nanos sleep = with_lines && job_snapshot.trials ? kSleepAmongTrials : kRecheckInterval;
  for (const Nanos deadline = NowNanos() + kLongestWatch;; changed.WaitUntil(NowNanos() + sleep)) {
    // The job first: if it has ended, the lines that are read after that are all there will be.
    ASSIGN_OR_RETURN(job_snapshot, snapshot_of(body));
    Lines lines(as_text);
    ASSIGN_OR_RETURN(const bool more,
                     with_lines ? lines.Read(folder, job_snapshot.trials, cursor) : false);
    const bool news = !lines.IsEmpty() || job_snapshot.changed || job_snapshot.more ||
                      vertex::JobState_Name(job_snapshot.state) != JsonString(body, "state");
    if (news || spec::HasEnded(job_snapshot.state) || NowNanos() >= deadline) {
      return std::move(lines).Answer(Format(R"("job":{},"cursor":{},"more":{},"moreLines":{})",
                                            job_snapshot.json, DumpJson(cursor),
                                            more || job_snapshot.more, more));
    }
  }
}

}  // namespace shunter::jobs
