// JobClient::Watch(): by shunter's own long poll, or at Google by asking again and again.
#include "client/job_watch.h"

#include <algorithm>

#include "api/spec/study_shape.h"
#include "base/file.h"
#include "client/local_service.h"
#include "client/log_follower.h"

namespace shunter::client {
namespace {

// A search can have news many times a second.
constexpr Nanos kPauseAmongTrials = 100 * kMillisecond;
// At Google. Polls grow apart while nothing happens.
constexpr Nanos kShortestPoll = 2 * kSecond;
constexpr Nanos kLongestPoll = 15 * kSecond;
// How long after a job's end its last lines are waited for.
constexpr Nanos kLastLinesWait = 30 * kSecond;

// A trial stays open until it has ended and all its lines have come.
void TakeTrials(vertex::HyperparameterTuningJob& job, bool more, JobClient::Progress& progress) {
  for (vertex::Trial& trial : *job.mutable_trials()) {
    const int64_t id = ParseInt(trial.id()).value_or(0);
    if (id < 1 || id > std::ssize(progress.trials) + 1) continue;
    progress.open.insert(id);
    if (spec::HasEnded(trial.state()) && !more) progress.open.erase(id);
    progress.trials.resize(std::max<size_t>(progress.trials.size(), id));
    progress.trials[id - 1] = std::move(trial);
  }
  job.clear_trials();
}

// Reads what follows the JSON in an answer. docs/api.md gives the form.
std::vector<LogLine> ParseLines(std::string_view text) {
  std::vector<LogLine> lines;
  lines.reserve(text.size() / 64);
  for (LogLine source; !text.empty();) {
    std::string_view line;
    std::tie(line, text) = Cut(text, "\n");
    const auto [first, rest] = Cut(line, " ");
    if (first.starts_with('@')) {
      const auto [stream, trial] = Cut(rest, " ");
      source = {.task = first.substr(1), .stream = stream, .trial = trial};
    } else {
      lines.emplace_back(source).time = ParseInt(first).value_or(0);
      lines.back().text = rest;
    }
  }
  return lines;
}

bool GivesUp(const WatchOptions& options) { return options.give_up && options.give_up(); }

void Tell(const WatchOptions& options, std::string_view notice) {
  if (options.on_notice) options.on_notice(notice);
}

Status Show(const WatchOptions& options, const std::vector<LogLine>& lines) {
  const Status shown = options.on_lines && !lines.empty() ? options.on_lines(lines) : OkStatus();
  // Not UNAVAILABLE, which would be taken for the service's absence.
  return shown.ok() ? shown : Aborted("{}", MessageOf(shown));
}

// A service that crashed is started again. One that a person runs, or stopped, is theirs to start.
Status AwaitService(const StateFolder& state, const WatchOptions& options) {
  for (bool told = false;; told = true) {
    SleepFor(100 * kMillisecond);
    if (GivesUp(options)) return absl::CancelledError("Interrupted.");
    if (FindService(state)) return OkStatus();
    if (Exists(state.OnDemandMark())) return EnsureService(state);
    if (!IsFolder(state.Path())) return NotFound("The state folder {} is gone.", state.Path());
    if (!told)
      Tell(options,
           "The service has stopped; the job goes on. Waiting for the service, which `shunter jobs "
           "list` starts.");
  }
}

std::string QueuedNotice(Connection& connection, const vertex::CustomJob& job) {
  const Json request = {{"jobs", Strings{BaseName(job.name())}}};
  const Json queue =
      connection.Call("POST", "/shunter/v1/queue", DumpJson(request)).value_or(Json());
  const Json& waiting = JsonField(queue, "waiting");
  if (!waiting.is_array() || waiting.empty()) return "The job is queued.";
  return Format("The job is queued in place {}: it {}. `shunter queue` shows the others.",
                JsonInt(waiting[0], "place"), JsonString(waiting[0], "message"));
}

}  // namespace

// Any other service is only asked again.
Status AwaitReturn(const Connection& connection, const Status& absence, bool was_cut_off,
                   const WatchOptions& options) {
  if (connection.State() != nullptr) return AwaitService(*connection.State(), options);
  if (!options.follow) return absence;
  if (!was_cut_off) Tell(options, "The service does not answer; the job goes on. Waiting.");
  return Pause(kSecond, options.give_up) ? OkStatus() : absl::CancelledError("Interrupted.");
}

Status JobClient::Watch(Progress& progress, const WatchOptions& options) {
  return connection_->IsGoogle() ? WatchAtGoogle(progress, options) : WatchHere(progress, options);
}

Status JobClient::WatchHere(Progress& progress, const WatchOptions& options) {
  // A job is queued for an instant even when there is room, which is not worth a word.
  Nanos tell_of_queue = NowNanos() + kSecond;
  WatchOptions waiting = options;
  const auto queued_for_long = [&] {
    return progress.job.common.state() == vertex::JOB_STATE_QUEUED && NowNanos() > tell_of_queue;
  };
  waiting.give_up = [&] { return GivesUp(options) || queued_for_long(); };
  for (bool cut_off = false;;) {
    const StatusOr<bool> more = WatchOnce(progress, waiting);
    const bool was_cut_off = std::exchange(cut_off, absl::IsUnavailable(more.status()));
    if (more.ok()) {
      if (!*more && (!options.follow || spec::HasEnded(progress.job.common.state())))
        return OkStatus();
      if (!*more && progress.job.tuning) SleepFor(kPauseAmongTrials);
    } else if (absl::IsCancelled(more.status()) && !GivesUp(options)) {
      Tell(options, QueuedNotice(*connection_, progress.job.common));
      tell_of_queue = kNever;
    } else if (absl::IsUnavailable(more.status())) {
      RETURN_IF_ERROR(AwaitReturn(*connection_, more.status(), was_cut_off, options));
    } else {
      return more.status();
    }
  }
}

StatusOr<bool> JobClient::WatchOnce(Progress& progress, const WatchOptions& options) {
  Json request = {{"name", progress.job.common.name()},
                  {"lines", options.on_lines ? Json("text") : Json(false)},
                  {"cursor", progress.cursor}};
  if (options.follow) request["state"] = vertex::JobState_Name(progress.job.common.state());
  if (options.tail) request["tail"] = *options.tail;
  if (progress.job.tuning && options.on_lines) {
    request["trials"] = {
        {"after", progress.trials.size()},
        {"open", progress.open},
        {"onlyOpen", progress.has_more_lines},
        {"updated", progress.cursor.is_null()
                        ? 0
                        : resource::FromTimestamp(progress.job.common.update_time())}};
  }
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   connection_->Send({.method = "POST",
                                      .url = "/shunter/v1/jobs:watch",
                                      .body = DumpJson(request),
                                      .give_up = options.give_up}));
  const auto [json, text] = Cut(response.body, "\n");
  if (options.on_lines && json.size() == response.body.size())
    return FailedPrecondition(
        "The service's answer lacks the log. After an upgrade, run `shunter stop` on its machine; "
        "jobs go on.");
  const std::vector<LogLine> lines = ParseLines(text);
  ASSIGN_OR_RETURN(const Json answer, ParseJsonObject(json));
  ASSIGN_OR_RETURN(progress.job, JobOf(JsonField(answer, "job")));
  progress.cursor = JsonField(answer, "cursor");
  const bool more = JsonField(answer, "more") == true;
  progress.has_more_lines = JsonField(answer, "moreLines") == true;
  if (progress.job.tuning) TakeTrials(*progress.job.tuning, progress.has_more_lines, progress);
  RETURN_IF_ERROR(Show(options, lines));
  if (options.on_progress) options.on_progress();
  return more;
}

Status JobClient::WatchAtGoogle(Progress& progress, const WatchOptions& options) {
  const vertex::CustomJob& job = progress.job.common;
  if (options.on_lines && !progress.logs) {
    progress.logs = std::make_shared<LogFollower>(
        connection_, job.name(), resource::FromTimestamp(job.create_time()), options.tail);
  }
  bool was_cut_off = false;
  for (Nanos pause = kShortestPoll;;) {
    const StatusOr<bool> news = PollOnce(progress, options);
    // No outage ends the following of a job that may run for a week.
    const bool cut_off = options.follow && (absl::IsUnavailable(news.status()) ||
                                            absl::IsResourceExhausted(news.status()));
    if (!news.ok() && !cut_off) return news.status();
    if (cut_off && !was_cut_off) Tell(options, "Google does not answer; the job goes on. Waiting.");
    was_cut_off = cut_off;
    const bool ended = news.ok() && spec::HasEnded(job.state());
    const bool has_all_lines =
        !progress.logs || progress.logs->SawEnd() ||
        connection_->Now() > resource::FromTimestamp(job.end_time()) + kLastLinesWait;
    if (!options.follow || (ended && has_all_lines)) return OkStatus();
    pause = news.value_or(false) ? kShortestPoll : std::min(pause + (pause / 4), kLongestPoll);
    if (!Pause(pause, options.give_up)) return absl::CancelledError("Interrupted.");
  }
}

StatusOr<bool> JobClient::PollOnce(Progress& progress, const WatchOptions& options) {
  const vertex::JobState before = progress.job.common.state();
  ASSIGN_OR_RETURN(
      const http::ClientResponse response,
      connection_->Send({.url = "/v1/" + progress.job.common.name(), .give_up = options.give_up}));
  ASSIGN_OR_RETURN(const Json answer, ParseJsonObject(response.body));
  ASSIGN_OR_RETURN(progress.job, JobOf(answer));
  if (progress.job.tuning) TakeTrials(*progress.job.tuning, /*more=*/false, progress);
  if (progress.job.nas) progress.job.nas->clear_nas_job_output();
  const vertex::JobState state = progress.job.common.state();
  bool news = state != before;
  if (news && !spec::HasEnded(state)) {
    Tell(options, Format("The job is {}.", ToLower(spec::StateName(state))));
  }
  const auto take = [&](const std::vector<LogLine>& lines) {
    news = true;
    return Show(options, lines);
  };
  const Status read = progress.logs ? progress.logs->Poll(take, options.give_up) : OkStatus();
  if (absl::IsPermissionDenied(read) && options.lines_are_optional) {
    Tell(options,
         "The log cannot be read, so only the job's state is followed. " + MessageOf(read));
    progress.logs.reset();
  } else {
    RETURN_IF_ERROR(read);
  }
  if (options.on_progress) options.on_progress();
  return news;
}

}  // namespace shunter::client
