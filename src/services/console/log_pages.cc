#include "api/spec/study_shape.h"
#include "base/event.h"
#include "net/http/stream.h"
#include "services/console/assets.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"
#include "services/console/text_search.h"
#include "services/logs/job_logs.h"
#include "services/logs/record_content.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"

namespace shunter::console {
namespace {

namespace type = google::logging::type;
using logs::Direction;

constexpr size_t kPageLines = 300;
constexpr size_t kPageBytes = size_t{1} << 20U;
// A search that finds little answers with what it has, and the page asks for more.
constexpr Nanos kLongestScan = 200 * kMillisecond;
constexpr Nanos kLongestWait = 10 * kSecond;
// Trials, and other machines, write where no watch sees it.
constexpr Nanos kShortestSleep = 100 * kMillisecond;

struct Selection {
  ShownJob job;
  std::string folder;
  std::string replica;
  std::optional<Strings> trials;
  logs::Severity least_severity = type::DEFAULT;
  TextSearch search;

  bool Takes(const std::string& file, const supervisor::LogRecord& record) const {
    return (search.IsEmpty() || search.IsIn(logs::ReadableText(record))) &&
           (replica.empty() || logs::TaskOf(file, record.stream) == replica ||
            logs::TaskOf(file, supervisor::LogStream::kStdout) == replica) &&
           (least_severity == type::DEFAULT || logs::SeverityOf(record) >= least_severity);
  }

  StatusOr<Strings> Files() const {
    ASSIGN_OR_RETURN(Strings files, logs::FilesIn(folder, trials));
    std::erase_if(files, [&](const std::string& file) {
      const bool of_replica = replica.empty() || replica == logs::kServiceTask ||
                              logs::TaskOf(file, supervisor::LogStream::kStdout) == replica;
      return !of_replica || (trials && logs::TrialOf(file).empty());
    });
    return files;
  }
};

StatusOr<Selection> SelectionOf(const Parts& parts, const Json& given) {
  Selection selection{.replica = JsonString(given, "replica")};
  ASSIGN_OR_RETURN(selection.search, TextSearch::For(JsonString(given, "search")));
  ASSIGN_OR_RETURN(selection.job, FindJob(parts, JsonString(given, "job")));
  selection.folder = parts.paths->LogFolderOf(selection.job.name());
  if (const std::string trial = JsonString(given, "trial"); !trial.empty()) {
    if (trial.find_first_of("/.") != std::string::npos || trial.size() > 64)
      return InvalidArgument("{} is not the id of a trial.", Quoted(trial));
    selection.trials = {trial};
  }
  const std::string severity = JsonString(given, "severity");
  if (!severity.empty() && !type::LogSeverity_Parse(severity, &selection.least_severity))
    return InvalidArgument("{} is not a severity, such as WARNING.", Quoted(severity));
  return selection;
}

// A trial ends long before its search.
bool HasAllItsLines(const Parts& parts, const Selection& selection) {
  if (spec::HasEnded(selection.job.state())) return true;
  if (!selection.trials) return false;
  std::string_view id = selection.trials->front();
  const std::string& job = selection.job.name();
  const std::string owner = ConsumePrefix(id, "train-") ? tuning::SecondStageOf(job) : job;
  const auto trial = parts.store->Get<vertex::Trial>(Format("{}/{}", studies::TrialsOf(owner), id));
  return trial.ok() && spec::HasEnded(trial->state());
}

// Reads from `cursor`, and moves it. Says whether it stopped before the end.
StatusOr<bool> Scan(const Selection& selection, Direction direction, Nanos deadline,
                    logs::Cursor& cursor, const logs::RecordVisitor& visit) {
  ASSIGN_OR_RETURN(const Strings files, selection.Files());
  size_t count = 0;
  return logs::Scan(selection.folder, files, direction, cursor,
                    [&](const auto& file, const auto& record) {
                      if (selection.Takes(file, record) && !visit(file, record)) return false;
                      return ++count % 4096 != 0 || NowNanos() <= deadline;
                    });
}

StatusOr<logs::Cursor> CursorIn(const Json& body, const Selection& selection) {
  logs::Cursor cursor;
  const Json& given = JsonField(body, "cursor");
  for (const auto& item : given.items()) cursor[item.key()] = JsonInt(given, item.key());
  if (JsonField(body, "fromEnd") != true) return cursor;
  ASSIGN_OR_RETURN(const Strings files, selection.Files());
  return logs::CursorBeforeLast(selection.folder, files, 0);
}

std::string AsJson(const std::string& file, const supervisor::LogRecord& record) {
  const std::string trial = logs::TrialOf(file);
  return Format(R"({{"time":"{}","task":{},{}"severity":"{}","text":{}}})",
                FormatTimestamp(record.time), DumpJson(logs::TaskOf(file, record.stream)),
                trial.empty() ? "" : Format(R"("trial":{},)", DumpJson(trial)),
                type::LogSeverity_Name(logs::SeverityOf(record)),
                DumpJson(logs::ReadableText(record)));
}

std::string AsText(const std::string& file, const supervisor::LogRecord& record) {
  const std::string trial = logs::TrialOf(file);
  return Format("{} [{}{}] {}\n", FormatTimestamp(record.time),
                trial.empty() ? "" : Format("trial {} ", trial), logs::TaskOf(file, record.stream),
                logs::ShownText(record));
}

Status SendWhole(const Selection& selection, bool json, http::Stream& stream) {
  std::string pending = json ? "[" : "";
  Status sent;
  const auto flush = [&] {
    if (!pending.empty()) sent = stream.Write(Format("{:x}\r\n{}\r\n", pending.size(), pending));
    pending.clear();
  };
  // A job that is still writing must not make it endless.
  const Nanos end_time = spec::HasEnded(selection.job.state()) ? kNever : NowNanos() + kSecond;
  const char* separator = "\n";
  logs::Cursor cursor;
  RETURN_IF_ERROR(Scan(selection, Direction::kForward, kNever, cursor,
                       [&](const std::string& file, const supervisor::LogRecord& record) {
                         pending += json ? std::exchange(separator, ",\n") + AsJson(file, record)
                                         : AsText(file, record);
                         if (pending.size() > kPageBytes) flush();
                         return sent.ok() && record.time < end_time;
                       })
                      .status());
  RETURN_IF_ERROR(sent);
  if (json) pending += "\n]\n";
  flush();
  return stream.Write("0\r\n\r\n");
}

}  // namespace

StatusOr<std::string> ReadLogPage(const Parts& parts, const Json& body) {
  ASSIGN_OR_RETURN(Selection selection, SelectionOf(parts, body));
  ASSIGN_OR_RETURN(const logs::Cursor origin, CursorIn(body, selection));
  const bool backward = JsonField(body, "backward") == true;
  const Nanos deadline = JsonField(body, "wait") == true ? NowNanos() + kLongestWait : 0;
  Event changed;
  const auto on_job =
      parts.events->OnJob(selection.job.name(), [&](const auto&) { changed.Notify(); });
  const auto on_lines = parts.watcher->OnFolderChange(selection.folder, [&] { changed.Notify(); });

  logs::Cursor cursor = origin;
  Strings lines;
  size_t bytes = 0;
  const logs::RecordVisitor take = [&](const std::string& file,
                                       const supervisor::LogRecord& record) {
    bytes += lines.emplace_back(AsJson(file, record)).size();
    return lines.size() < kPageLines && bytes < kPageBytes;
  };
  while (true) {
    // The job was read first: if it has ended, these lines are all there will be.
    const bool ended = HasAllItsLines(parts, selection);
    const Nanos start = NowNanos();
    ASSIGN_OR_RETURN(const bool more,
                     Scan(selection, backward ? Direction::kBackward : Direction::kForward,
                          start + kLongestScan, cursor, take));
    if (!lines.empty() || more || ended || NowNanos() > deadline) {
      if (backward) std::ranges::reverse(lines);
      return Format(R"({{"lines":[{}],"start":{},"end":{},"more":{},"ended":{}}})",
                    Join(lines, ","), DumpJson(backward ? cursor : origin),
                    DumpJson(backward ? origin : cursor), more, ended);
    }
    changed.WaitUntil(NowNanos() + std::max(kShortestSleep, 10 * (NowNanos() - start)));
    ASSIGN_OR_RETURN(selection.job, FindJob(parts, selection.job.name()));
  }
}

StatusOr<http::Response> DownloadLog(const Parts& parts, const StringMap& query) {
  ASSIGN_OR_RETURN(Selection selection, SelectionOf(parts, query));
  const bool json = Lookup(query, "format") == "json";
  const http::Response head{
      .headers = {{"Content-Type", json ? "application/json" : "text/plain; charset=utf-8"},
                  {"X-Content-Type-Options", "nosniff"},
                  AttachmentHeader(BaseName(selection.job.name()) + (json ? ".json" : ".log"))}};
  return http::Response{.relay = [selection = std::move(selection), json,
                                  head = head.HeadFor(std::nullopt)](http::Stream& stream) {
    RETURN_IF_ERROR(stream.Write(head));
    return SendWhole(selection, json, stream);
  }};
}

}  // namespace shunter::console
