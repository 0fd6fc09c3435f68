#include "client/pipeline_client.h"

#include "api/resource/names.h"
#include "api/spec/job_shape.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "client/job_watch.h"

namespace shunter::client {
namespace {

constexpr std::string_view kListedRunFields =
    "name,displayName,state,createTime,startTime,endTime,updateTime,error,labels";
// A run can have news thousands of times a second.
constexpr Nanos kPauseAmongTasks = 50 * kMillisecond;
constexpr Nanos kRunPollAtGoogle = 3 * kSecond;

bool MeansNoRuns(const Status& status) {
  return absl::IsUnimplemented(status) || absl::IsInvalidArgument(status) ||
         absl::IsNotFound(status) || absl::IsPermissionDenied(status);
}

}  // namespace

std::string PipelineClient::PathForNewRun(const std::string& parent, const Json& pipeline_job) {
  constexpr size_t kLongestStem = 40;
  const Json& spec = JsonField(pipeline_job, "pipelineSpec");
  std::string stem = JsonString(JsonField(spec, "pipelineInfo"), "name").substr(0, kLongestStem);
  // An id begins with a letter.
  if (stem.empty() || IsDigits(stem.substr(0, 1))) stem.insert(0, "run");
  return Format("/v1/{}/{}?pipelineJobId={}-{}", parent, kPipelineJobs, stem, RandomHex(4));
}

StatusOr<spec::AnyJob> PipelineClient::Create(const std::string& path, const Json& pipeline_job) {
  StatusOr<Json> made = connection_->Call("POST", path, DumpJson(pipeline_job));
  // The id is random, so it was taken by this very request, sent again after a lost answer.
  if (absl::IsAlreadyExists(made.status()))
    made = connection_->Call("GET", ReplaceAll(path, "?pipelineJobId=", "/"));
  RETURN_IF_ERROR(made.status());
  return SummaryOfRun(*made);
}

Status PipelineClient::AddToExperiment(const std::string& name, const std::string& experiment) {
  const std::string stores = Format("/v1/{}/metadataStores", parent_);
  std::string context;
  // Vertex makes the run's context, and the store if there is none, soon after the run.
  for (bool ended = false; context.empty();) {
    if (ended) return FailedPrecondition("The run ended before it had any metadata.");
    ASSIGN_OR_RETURN(const Json run, Get(name));
    ASSIGN_OR_RETURN(const spec::AnyJob summary, SummaryOfRun(run));
    ended = spec::HasEnded(summary.common.state());
    context = JsonString(JsonField(JsonField(run, "jobDetail"), "pipelineRunContext"), "name");
    if (context.empty()) SleepFor(kSecond);
  }
  const Json made = {{"displayName", experiment},
                     {"schemaTitle", "system.Experiment"},
                     {"schemaVersion", "0.0.1"},
                     {"metadata", {{"experiment_deleted", false}}}};
  const StatusOr<Json> created = connection_->Call(
      "POST", Format("{}/default/contexts?contextId={}", stores, experiment), DumpJson(made));
  if (!absl::IsAlreadyExists(created.status())) RETURN_IF_ERROR(created.status());
  return connection_
      ->Call("POST", Format("{}/default/contexts/{}:addContextChildren", stores, experiment),
             DumpJson({{"childContexts", Strings{context}}}))
      .status();
}

StatusOr<std::optional<spec::AnyJob>> PipelineClient::Find(const std::string& reference) {
  const bool is_name = resource::ParseNameIn(kPipelineJobs, reference).ok();
  const std::string id = is_name ? BaseName(reference) : reference;
  PipelineClient place = *this;
  if (is_name) place.parent_ = resource::ParentNameOf(reference);
  std::vector<Json> found;
  if (!id.empty() && PercentEncode(id) == id) {
    StatusOr<Json> run = Get(Format("{}/{}/{}", place.parent_, kPipelineJobs, id));
    if (!MeansNoRuns(run.status())) {
      ASSIGN_OR_RETURN(found.emplace_back(), std::move(run));
    }
  }
  if (found.empty() && !is_name) {
    ASSIGN_OR_RETURN(found, List("displayName=" + FilterLiteral(reference), 1));
  }
  if (found.empty() && !is_name && !connection_->IsGoogle()) {
    place.parent_ = resource::kEverywhere;
    ASSIGN_OR_RETURN(found, place.List("name:" + FilterLiteral("*/" + reference), 1));
  }
  if (found.empty()) return std::nullopt;
  return SummaryOfRun(found.front());
}

StatusOr<std::vector<Json>> PipelineClient::List(const std::string& filter, size_t limit) {
  const std::string of_runs = ReplaceAll(ReplaceAll(filter, "JOB_STATE_", "PIPELINE_STATE_"),
                                         "displayName", "display_name");
  std::vector<Json> runs;
  const Status listed = connection_->ForEach(
      Format("/v1/{}/{}?pageSize={}&readMask={}&orderBy=create_time%20desc&filter={}", parent_,
             kPipelineJobs, std::min<size_t>(limit, 100), kListedRunFields, PercentEncode(of_runs)),
      std::string(kPipelineJobs), [&](const Json& run) -> StatusOr<bool> {
        runs.push_back(run);
        return runs.size() < limit;
      });
  if (!MeansNoRuns(listed)) RETURN_IF_ERROR(listed);
  return runs;
}

StatusOr<Json> PipelineClient::Get(const std::string& name) {
  return connection_->Call("GET", "/v1/" + name);
}

StatusOr<Json> PipelineClient::GetAsRequest(const spec::AnyJob& run) {
  ASSIGN_OR_RETURN(Json job, Get(run.common.name()));
  for (const char* set_by_service :
       {"name", "state", "error", "jobDetail", "createTime", "startTime", "endTime", "updateTime",
        "scheduleName", "templateUri", "templateMetadata", "labels"}) {
    job.erase(set_by_service);
  }
  for (const auto& [key, value] : run.common.labels()) {
    if (key != spec::kSubmitterLabel && key != spec::kCancellerLabel &&
        !key.starts_with("vertex-ai-")) {
      job["labels"][key] = value;
    }
  }
  return job;
}

Status PipelineClient::Watch(PipelineRun& run, const WatchOptions& options, const OnNews& on_news) {
  const bool at_google = connection_->IsGoogle();
  for (bool cut_off = false;;) {
    const StatusOr<bool> more =
        at_google ? PollOnce(run, options, on_news) : WatchOnce(run, options, on_news);
    const bool was_cut_off = std::exchange(
        cut_off, absl::IsUnavailable(more.status()) || absl::IsResourceExhausted(more.status()));
    if (cut_off) {
      RETURN_IF_ERROR(AwaitReturn(*connection_, more.status(), was_cut_off, options));
      continue;
    }
    RETURN_IF_ERROR(more.status());
    if (*more) continue;
    if (!options.follow || spec::HasEnded(run.summary.common.state())) return OkStatus();
    if (!Pause(at_google ? kRunPollAtGoogle : kPauseAmongTasks, options.give_up))
      return absl::CancelledError("Interrupted.");
  }
}

StatusOr<PipelineRun> PipelineClient::Read(const spec::AnyJob& summary) {
  PipelineRun run{.summary = summary};
  RETURN_IF_ERROR(Watch(run, {.follow = false}, [](const auto& /*ids*/) { return OkStatus(); }));
  return run;
}

StatusOr<bool> PipelineClient::WatchOnce(PipelineRun& run, const WatchOptions& options,
                                         const OnNews& on_news) {
  const vertex::CustomJob& job = run.summary.common;
  const Json request = {{"name", job.name()},
                        {"cursor", run.cursor},
                        {"state", "PIPELINE_STATE_" + spec::StateName(job.state())},
                        {"wait", options.follow}};
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   connection_->Send({.method = "POST",
                                      .url = "/shunter/v1/pipelineJobs:watch",
                                      .body = DumpJson(request),
                                      .give_up = options.give_up}));
  ASSIGN_OR_RETURN(const Json answer, ParseJsonObject(response.body));
  ASSIGN_OR_RETURN(run.summary, SummaryOfRun(JsonField(answer, "job")));
  run.cursor = JsonString(answer, "cursor");
  if (on_news) {
    std::vector<int64_t> changed;
    for (const Json& task : JsonField(answer, "tasks")) {
      if (const std::optional<int64_t> id = run.TakeTask(task)) changed.push_back(*id);
    }
    RETURN_IF_ERROR(on_news(changed));
  }
  return JsonField(answer, "more") == true;
}

StatusOr<bool> PipelineClient::PollOnce(PipelineRun& run, const WatchOptions& options,
                                        const OnNews& on_news) {
  ASSIGN_OR_RETURN(
      const http::ClientResponse response,
      connection_->Send({.url = "/v1/" + run.summary.common.name(), .give_up = options.give_up}));
  ASSIGN_OR_RETURN(const Json answer, ParseJsonObject(response.body));
  ASSIGN_OR_RETURN(run.summary, SummaryOfRun(answer));
  if (on_news)
    RETURN_IF_ERROR(
        on_news(run.TakeDetails(JsonField(JsonField(answer, "jobDetail"), "taskDetails"))));
  return false;
}

StatusOr<spec::AnyJob> FindJobOrRun(JobClient& jobs, const std::string& reference) {
  StatusOr<spec::AnyJob> job = jobs.Find(reference);
  if (!absl::IsNotFound(job.status())) return job;
  ASSIGN_OR_RETURN(std::optional<spec::AnyJob> run, PipelineClient(jobs).Find(reference));
  if (run) return *std::move(run);
  return job;
}

StatusOr<std::vector<spec::AnyJob>> ListJobsAndRuns(JobClient& jobs, const std::string& filter,
                                                    size_t limit, bool with_parts) {
  ASSIGN_OR_RETURN(std::vector<spec::AnyJob> found, jobs.List(filter, limit, with_parts));
  ASSIGN_OR_RETURN(const std::vector<Json> runs, PipelineClient(jobs).List(filter, limit));
  for (const Json& run : runs) {
    ASSIGN_OR_RETURN(found.emplace_back(), SummaryOfRun(run));
  }
  KeepNewest(found, limit);
  return found;
}

}  // namespace shunter::client
