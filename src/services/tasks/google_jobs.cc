#include "services/tasks/google_jobs.h"

#include <google/protobuf/empty.pb.h>

#include "services/tasks/task_job.h"

namespace shunter::tasks {
namespace {

// The component spells out Vertex's default, which binds here only where a user asks for it.
constexpr int64_t kDefaultTimeoutSeconds = int64_t{7} * 24 * 3600;

void DropDefaults(vertex::Scheduling& scheduling) {
  if (scheduling.timeout().seconds() == kDefaultTimeoutSeconds) scheduling.clear_timeout();
  if (scheduling.strategy() != vertex::Scheduling::FLEX_START) scheduling.clear_max_wait_duration();
}

}  // namespace

StatusOr<Launch> PrepareCustomJob(const LauncherCall& call) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  vertex::CustomJob job;
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), job));
  DropDefaults(*job.mutable_job_spec()->mutable_scheduling());
  AddRunVariable(*call.run, *job.mutable_job_spec());
  AddLabels(*call.run, *call.task, *job.mutable_labels());
  ASSIGN_OR_RETURN(jobs::JobRecord record,
                   call.parts->jobs->PrepareCustomJob(call.run->caller, call.Parent(), job));
  return Launch{.job = std::move(record)};
}

Status StartTuningJob(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  vertex::HyperparameterTuningJob job;
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), job));
  AddRunVariable(*call.run, *job.mutable_trial_job_spec());
  AddLabels(*call.run, *call.task, *job.mutable_labels());
  const auto store = [&](store::Transaction& transaction, const vertex::CustomJob& made) {
    return also(transaction, made.name());
  };
  return call.parts->all_jobs
      ->Create(call.run->caller, call.Parent(), spec::AnyJob::Of(std::move(job)), store)
      .status();
}

StatusOr<Launch> PrepareEmail(const LauncherCall& call) {
  Strings recipients;
  for (const Json& recipient : JsonField(call.task->parameters, "recipients"))
    recipients.push_back(pipeline::ValueText(recipient));
  return Launch{
      .start_alone =
          [parts = *call.parts, run = *call.run](const AlsoStore& also) {
            return RecordAsDone({.parts = &parts, .run = &run}, google::protobuf::Empty(), also);
          },
      .notices = {Format("The task {} sends no mail here. Vertex would have written to {}.",
                         call.task->name, Join(recipients, ", "))}};
}

}  // namespace shunter::tasks
