#include "client/job_client.h"

#include <algorithm>

#include "base/encoding.h"
#include "client/local_service.h"
#include "resource/fields.h"
#include "resource/names.h"
#include "spec/study_shape.h"

namespace shunter::client {
namespace {

// All but the trials, which would make a list as large as everything that was ever measured.
constexpr std::string_view kTuningFields =
    "name,displayName,studySpec,maxTrialCount,parallelTrialCount,maxFailedTrialCount,trialJobSpec,"
    "state,createTime,startTime,endTime,updateTime,error,labels,encryptionSpec";
// A search can have news many times a second.
constexpr Nanos kPauseAmongTrials = 100 * kMillisecond;

StatusOr<spec::AnyJob> JobOf(const Json& json) {
  if (spec::IsTuningJobName(JsonString(json, "name"))) {
    ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::HyperparameterTuningJob>(json));
    return spec::AnyJob::Of(std::move(job));
  }
  ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::CustomJob>(json));
  return spec::AnyJob{.common = std::move(job)};
}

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

bool GivesUp(const WatchOptions& options) { return options.give_up && options.give_up(); }

void Tell(const WatchOptions& options, std::string_view notice) {
  if (options.on_notice) options.on_notice(notice);
}

}  // namespace

StatusOr<spec::AnyJob> JobClient::Create(spec::AnyJob job) {
  const std::string& name = job.common.name();
  const std::string collection =
      name.empty() ? Format("{}/{}", parent_, job.Collection()) : ParentOf(name);
  if (job.tuning) job.tuning->clear_trials();
  ASSIGN_OR_RETURN(const Json created,
                   connection_->Call("POST", "/v1/" + collection, job.ToJson()));
  return JobOf(created);
}

StatusOr<spec::AnyJob> JobClient::Find(const std::string& reference) {
  for (const std::string_view kind : {spec::kCustomJobs, spec::kTuningJobs}) {
    const std::string name =
        IsDigits(reference) ? Format("{}/{}/{}", parent_, kind, reference) : reference;
    if (!resource::ParseNameIn(kind, name).ok() || !IsDigits(BaseName(name))) continue;
    const StatusOr<Json> job = connection_->Call("GET", "/v1/" + name);
    if (job.ok()) return JobOf(*job);
    if (!absl::IsNotFound(job.status()) && !absl::IsUnimplemented(job.status()))
      return job.status();
  }
  const std::string literal = ReplaceAll(ReplaceAll(reference, "\\", "\\\\"), "\"", "\\\"");
  ASSIGN_OR_RETURN(std::vector<spec::AnyJob> named,
                   List(Format("displayName=\"{}\"", literal), 1, /*with_trials=*/true));
  if (named.empty() && IsDigits(reference)) {
    ASSIGN_OR_RETURN(named, Everywhere().List(Format("name:\"*/{}\"", reference), 1,
                                              /*with_trials=*/true));
  }
  if (!named.empty()) return std::move(named.front());
  return NotFound("There is no job {}. `shunter jobs list --all` shows those of every project.",
                  Quoted(reference));
}

StatusOr<spec::AnyJob> JobClient::Whole(const spec::AnyJob& job) {
  return job.tuning && job.tuning->trials().empty() ? Find(job.common.name()) : job;
}

JobClient JobClient::Everywhere() const {
  return {connection_, std::string(resource::kEverywhere)};
}

StatusOr<std::vector<spec::AnyJob>> JobClient::List(const std::string& filter, size_t limit,
                                                    bool with_trials) {
  Strings terms;
  if (!with_trials) terms.push_back(Format("NOT labels.{}:*", spec::kTuningJobLabel));
  if (!Trim(filter).empty()) terms.push_back(filter);
  std::vector<spec::AnyJob> jobs;
  const Status custom = ListKind(spec::kCustomJobs, Join(terms, " AND "), limit, jobs);
  const Status tuning = ListKind(spec::kTuningJobs, filter, limit, jobs);
  // A filter may name a field that only one kind has, and an older service has only one kind.
  if (!absl::IsInvalidArgument(custom) || !tuning.ok()) RETURN_IF_ERROR(custom);
  if (!absl::IsInvalidArgument(tuning) && !absl::IsUnimplemented(tuning)) RETURN_IF_ERROR(tuning);
  std::ranges::stable_sort(jobs, std::greater(), [](const spec::AnyJob& job) {
    return resource::FromTimestamp(job.common.create_time());
  });
  jobs.resize(std::min(jobs.size(), limit));
  return jobs;
}

Status JobClient::ListKind(std::string_view kind, const std::string& filter, size_t limit,
                           std::vector<spec::AnyJob>& jobs) {
  const size_t end = jobs.size() + limit;
  std::string token;
  do {
    ASSIGN_OR_RETURN(
        const Json page,
        connection_->Call(
            "GET", Format("/v1/{}/{}?pageSize={}&filter={}&pageToken={}&readMask={}", parent_, kind,
                          std::min<size_t>(end - jobs.size(), 1000), PercentEncode(filter),
                          PercentEncode(token), kind == spec::kTuningJobs ? kTuningFields : "")));
    for (const Json& job : JsonField(page, std::string(kind))) {
      ASSIGN_OR_RETURN(jobs.emplace_back(), JobOf(job));
    }
    token = JsonString(page, "nextPageToken");
  } while (!token.empty() && jobs.size() < end);
  return OkStatus();
}

Status JobClient::Cancel(const std::string& name) {
  return connection_->Call("POST", Format("/v1/{}:cancel", name), "{}").status();
}

Status JobClient::Delete(const std::string& name) {
  return connection_->Call("DELETE", "/v1/" + name).status();
}

Status JobClient::Watch(Progress& progress, const WatchOptions& options) {
  // A job is queued for an instant even when there is room, which is not worth a word.
  Nanos tell_of_queue = NowNanos() + kSecond;
  WatchOptions waiting = options;
  const auto queued_for_long = [&] {
    return progress.job.common.state() == vertex::JOB_STATE_QUEUED && NowNanos() > tell_of_queue;
  };
  waiting.give_up = [&] { return GivesUp(options) || queued_for_long(); };
  while (true) {
    const StatusOr<bool> more = WatchOnce(progress, waiting);
    if (more.ok()) {
      if (!*more && (!options.follow || spec::HasEnded(progress.job.common.state())))
        return OkStatus();
      if (!*more && progress.job.tuning) SleepFor(kPauseAmongTrials);
    } else if (absl::IsCancelled(more.status()) && !GivesUp(options)) {
      Tell(options, "The job is queued: it waits for other jobs to free replicas or GPUs.");
      tell_of_queue = kNever;
    } else if (absl::IsUnavailable(more.status())) {
      RETURN_IF_ERROR(AwaitService(options));
    } else {
      return more.status();
    }
  }
}

StatusOr<bool> JobClient::WatchOnce(Progress& progress, const WatchOptions& options) {
  Json request = {{"name", progress.job.common.name()},
                  {"lines", options.on_lines != nullptr},
                  {"cursor", progress.cursor}};
  if (options.follow) request["state"] = vertex::JobState_Name(progress.job.common.state());
  if (options.tail) request["tail"] = *options.tail;
  if (progress.job.tuning && options.on_lines) {
    request["trials"] = {
        {"after", progress.trials.size()},
        {"open", progress.open},
        {"updated", progress.cursor.is_null()
                        ? 0
                        : resource::FromTimestamp(progress.job.common.update_time())}};
  }
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   connection_->Send({.method = "POST",
                                      .url = "/shunter/v1/jobs:watch",
                                      .body = DumpJson(request),
                                      .give_up = options.give_up}));
  ASSIGN_OR_RETURN(const Json answer, ParseJsonObject(response.body));
  ASSIGN_OR_RETURN(progress.job, JobOf(JsonField(answer, "job")));
  progress.cursor = JsonField(answer, "cursor");
  const bool more = JsonField(answer, "more") == true;
  if (progress.job.tuning)
    TakeTrials(*progress.job.tuning, more && !JsonField(answer, "lines").empty(), progress);

  std::vector<LogLine> lines;
  for (const Json& line : JsonField(answer, "lines")) {
    lines.push_back({.time = JsonInt(line, "time"),
                     .task = JsonString(line, "task"),
                     .stream = JsonString(line, "stream"),
                     .text = JsonString(line, "text"),
                     .trial = JsonString(line, "trial")});
  }
  if (options.on_lines && !lines.empty()) {
    // Not UNAVAILABLE, which would be taken for the service's absence.
    if (const Status shown = options.on_lines(lines); !shown.ok())
      return Aborted("{}", MessageOf(shown));
  }
  if (options.on_progress) options.on_progress();
  return more;
}

// A service that crashed is started again. One that a person runs, or stopped, is theirs to start.
Status JobClient::AwaitService(const WatchOptions& options) const {
  const StateFolder& state = connection_->State();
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

}  // namespace shunter::client
