#include "client/submission.h"

#include "api/resource/names.h"
#include "api/spec/legacy_job.h"
#include "api/spec/tracking_names.h"
#include "api/spec/training_task.h"
#include "base/file.h"
#include "client/create_once.h"
#include "client/job_client.h"

namespace shunter::client {
namespace {

constexpr std::string_view kLegacyJobs = "legacyJobs";
constexpr std::string_view kPipelines = "trainingPipelines";
constexpr Nanos kPipelinePoll = 3 * kSecond;

bool HasEnded(const Json& pipeline) {
  const std::string state = JsonString(pipeline, "state");
  return state.ends_with("_SUCCEEDED") || state.ends_with("_FAILED") ||
         state.ends_with("_CANCELLED");
}

// An id is used once, and people run a file many times.
StatusOr<Submitted> SubmitLegacy(Connection& connection, CreateRequest request,
                                 const Notifier& notify) {
  constexpr size_t kLongestStem = 120;
  const std::string first = JsonString(request.body["job"], "jobId");
  for (int number = 1;; ++number) {
    const std::string id =
        number == 1 ? first : Format("{}_{}", first.substr(0, kLongestStem), number);
    request.body["job"]["jobId"] = id;
    const StatusOr<Json> made = connection.Call("POST", request.path, DumpJson(request.body));
    if (absl::IsAlreadyExists(made.status())) continue;
    RETURN_IF_ERROR(made.status());
    if (id != first) notify(Format("The job id {} is taken, so this one is {}.", first, id));
    ASSIGN_OR_RETURN(
        spec::AnyJob job,
        JobOf(JsonField(*made, made->contains("tuningJob") ? "tuningJob" : "customJob")));
    return Submitted{.job = std::move(job),
                     .owner = Format("{}/jobs/{}", JsonString(*made, "parent"), id)};
  }
}

StatusOr<Submitted> AwaitBackingJob(Connection& connection, Json pipeline, const Notifier& notify) {
  const std::string name = JsonString(pipeline, "name");
  notify(Format("Made {}", name));
  for (;; SleepFor(kPipelinePoll)) {
    for (const Json& value : JsonField(pipeline, "trainingTaskMetadata")) {
      if (!value.is_string() || !value.get<std::string>().starts_with("projects/")) continue;
      ASSIGN_OR_RETURN(const Json found, connection.Call("GET", "/v1/" + value.get<std::string>()));
      ASSIGN_OR_RETURN(spec::AnyJob job, JobOf(found));
      return Submitted{.job = std::move(job), .owner = name};
    }
    if (HasEnded(pipeline)) {
      return Aborted("The pipeline ended before it made a job. {}",
                     JsonString(JsonField(pipeline, "error"), "message"));
    }
    ASSIGN_OR_RETURN(pipeline, connection.Call("GET", "/v1/" + name));
  }
}

}  // namespace

CreateRequest RequestFor(const spec::JobDraft& draft, const std::string& parent, bool for_google) {
  const std::string& name = draft.job.common.name();
  spec::AnyJob job = draft.job;
  if (job.tuning) job.tuning->clear_trials();
  if (job.nas) job.nas->clear_nas_job_output();
  job.common.mutable_labels()->erase(std::string(spec::kSubmissionLabel));
  if (for_google) spec::ExpandTrackingNames(parent, *job.common.mutable_job_spec());
  CreateRequest request{
      .path = "/v1/" + (name.empty() ? Format("{}/{}", parent, job.Collection()) : ParentOf(name)),
      .body = ParseJsonObject(job.ToJson()).value_or(Json::object())};

  if (draft.kind == spec::JobDraft::Kind::kPipeline) {
    request = {.path = Format("/v1/{}/{}", parent, kPipelines), .body = draft.original};
    spec::WriteTrainingTask(job, request.body);
  } else if (draft.kind == spec::JobDraft::Kind::kLegacy && !for_google) {
    Json legacy = draft.original;
    legacy["jobId"] = spec::AsLegacyJobId(job.common.display_name());
    legacy["trainingInput"]["region"] = BaseName(parent);
    request = {.path = Format("/shunter/v1/{}/{}", resource::ParentNameOf(parent), kLegacyJobs),
               .body = {{"job", legacy}, {job.tuning ? "tuningJob" : "customJob", request.body}}};
  }
  if (for_google) MarkSubmission(request.body);
  return request;
}

StatusOr<Submitted> Submit(Connection& connection, CreateRequest request, const Notifier& notify) {
  const std::string collection = BaseName(request.path);
  if (collection == kLegacyJobs) return SubmitLegacy(connection, std::move(request), notify);
  ASSIGN_OR_RETURN(Json made, connection.IsGoogle()
                                  ? CreateOnce(connection, request.path, request.body, notify)
                                  : connection.Call("POST", request.path, DumpJson(request.body)));
  if (collection == kPipelines) return AwaitBackingJob(connection, std::move(made), notify);
  ASSIGN_OR_RETURN(spec::AnyJob job, JobOf(made));
  return Submitted{.job = std::move(job)};
}

StatusOr<Json> AwaitPipeline(Connection& connection, const std::string& name) {
  for (;; SleepFor(kPipelinePoll)) {
    ASSIGN_OR_RETURN(Json pipeline, connection.Call("GET", "/v1/" + name));
    if (HasEnded(pipeline)) return pipeline;
  }
}

}  // namespace shunter::client
