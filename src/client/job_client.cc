#include "client/job_client.h"

#include "base/encoding.h"
#include "client/local_service.h"
#include "resource/fields.h"
#include "resource/names.h"

namespace shunter::client {
namespace {

// The service may be of a later version than this program.
StatusOr<vertex::CustomJob> JobOf(const Json& json) {
  vertex::CustomJob job;
  RETURN_IF_ERROR(resource::FromJson(DumpJson(json), job, resource::UnknownFields::kIgnore));
  return job;
}

bool GivesUp(const WatchOptions& options) { return options.give_up && options.give_up(); }

void Tell(const WatchOptions& options, std::string_view notice) {
  if (options.on_notice) options.on_notice(notice);
}

}  // namespace

StatusOr<vertex::CustomJob> JobClient::Create(const vertex::CustomJob& job) {
  const std::string collection =
      job.name().empty() ? parent_ + "/customJobs" : ParentOf(job.name());
  ASSIGN_OR_RETURN(const Json created,
                   connection_->Call("POST", "/v1/" + collection, resource::ToJson(job)));
  return JobOf(created);
}

StatusOr<vertex::CustomJob> JobClient::Find(const std::string& reference) {
  const std::string name =
      IsDigits(reference) ? Format("{}/customJobs/{}", parent_, reference) : reference;
  if (resource::ParseNameIn("customJobs", name).ok() && IsDigits(BaseName(name))) {
    const StatusOr<Json> job = connection_->Call("GET", "/v1/" + name);
    if (job.ok()) return JobOf(*job);
    if (!absl::IsNotFound(job.status())) return job.status();
  }
  const std::string literal = ReplaceAll(ReplaceAll(reference, "\\", "\\\\"), "\"", "\\\"");
  ASSIGN_OR_RETURN(std::vector<vertex::CustomJob> named,
                   List(Format("displayName=\"{}\"", literal), 1));
  if (named.empty() && IsDigits(reference)) {
    ASSIGN_OR_RETURN(named, Everywhere().List(Format("name:\"*/{}\"", reference), 1));
  }
  if (!named.empty()) return std::move(named.front());
  return NotFound("There is no job {}. `shunter jobs list --all` shows those of every project.",
                  Quoted(reference));
}

JobClient JobClient::Everywhere() const {
  return {connection_, std::string(resource::kEverywhere)};
}

StatusOr<std::vector<vertex::CustomJob>> JobClient::List(const std::string& filter, size_t limit) {
  std::vector<vertex::CustomJob> jobs;
  std::string token;
  do {
    ASSIGN_OR_RETURN(
        const Json page,
        connection_->Call("GET", Format("/v1/{}/customJobs?pageSize={}&filter={}&pageToken={}",
                                        parent_, std::min<size_t>(limit - jobs.size(), 1000),
                                        PercentEncode(filter), PercentEncode(token))));
    for (const Json& job : JsonField(page, "customJobs")) {
      ASSIGN_OR_RETURN(jobs.emplace_back(), JobOf(job));
    }
    token = JsonString(page, "nextPageToken");
  } while (!token.empty() && jobs.size() < limit);
  return jobs;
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
    return progress.job.state() == vertex::JOB_STATE_QUEUED && NowNanos() > tell_of_queue;
  };
  waiting.give_up = [&] { return GivesUp(options) || queued_for_long(); };
  while (true) {
    const StatusOr<bool> more = WatchOnce(progress, waiting);
    if (more.ok()) {
      if (!*more && (!options.follow || spec::HasEnded(progress.job.state()))) return OkStatus();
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
  Json request = {{"name", progress.job.name()},
                  {"lines", options.on_lines != nullptr},
                  {"cursor", progress.cursor}};
  if (options.follow) request["state"] = vertex::JobState_Name(progress.job.state());
  if (options.tail) request["tail"] = *options.tail;
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   connection_->Send({.method = "POST",
                                      .url = "/shunter/v1/jobs:watch",
                                      .body = DumpJson(request),
                                      .give_up = options.give_up}));
  ASSIGN_OR_RETURN(const Json answer, ParseJsonObject(response.body));
  ASSIGN_OR_RETURN(progress.job, JobOf(JsonField(answer, "job")));
  progress.cursor = JsonField(answer, "cursor");

  std::vector<LogLine> lines;
  for (const Json& line : JsonField(answer, "lines")) {
    lines.push_back({.time = JsonInt(line, "time"),
                     .task = JsonString(line, "task"),
                     .stream = JsonString(line, "stream"),
                     .text = JsonString(line, "text")});
  }
  if (options.on_lines && !lines.empty()) {
    // Not UNAVAILABLE, which would be taken for the service's absence.
    if (const Status shown = options.on_lines(lines); !shown.ok())
      return Aborted("{}", MessageOf(shown));
  }
  return JsonField(answer, "more") == true;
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
