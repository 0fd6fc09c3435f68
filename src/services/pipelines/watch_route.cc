#include "services/pipelines/watch_route.h"

#include "api/resource/fields.h"
#include "api/rpc/wire_forms.h"
#include "base/event.h"
#include "services/pipelines/records.h"

namespace shunter::pipelines {
namespace {

constexpr Nanos kLongestWatch = 20 * kSecond;

http::Response AnswerWith(vertex::PipelineJob job, TaskChanges changes) {
  job.clear_pipeline_spec();
  job.clear_job_detail();
  Strings tasks;
  for (PipelineTask& task : changes.tasks) {
    rpc::PrepareResponse(task, resource::ApiVersion::kV1);
    tasks.push_back(resource::ToJson(task));
  }
  return http::JsonTextResponse(Format(R"({{"job":{},"tasks":[{}],"cursor":"{}","more":{}}})",
                                       resource::ToJson(job), Join(tasks, ","), changes.cursor,
                                       changes.more));
}

}  // namespace

StatusOr<http::Response> WatchRun(const http::Request& request, store::Store& store,
                                  RunEvents& events) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  ASSIGN_OR_RETURN(const std::string name, PipelineJobs().Canonical(JsonString(body, "name")));
  const int64_t cursor = JsonInt(body, "cursor");
  if (cursor < 0 || cursor == INT64_MAX)
    return InvalidArgument(
        "The cursor is not from an earlier answer. Leave it out to start again.");
  const Nanos deadline = JsonField(body, "wait") == false ? 0 : NowNanos() + kLongestWatch;
  Event changed;
  const auto on_run = events.OnRun(name, [&](const RunEvent&) { changed.Notify(); });
  for (;; changed.WaitUntil(deadline)) {
    vertex::PipelineJob job;
    ASSIGN_OR_RETURN(TaskChanges changes,
                     store.ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<TaskChanges> {
                       RETURN_IF_ERROR(snapshot.Load(name, job));
                       return ChangedTasks(snapshot, name, cursor);
                     }));
    if (!changes.tasks.empty() || HasEnded(job.state()) || NowNanos() >= deadline ||
        vertex::PipelineState_Name(job.state()) != JsonString(body, "state"))
      return AnswerWith(std::move(job), std::move(changes));
  }
}

}  // namespace shunter::pipelines
