#include "tuning/tuning_service.h"

#include <google/protobuf/empty.pb.h>

#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "operations/operations.h"
#include "operations/refusal.h"
#include "resource/fields.h"
#include "spec/check_study.h"
#include "store/list.h"

namespace shunter::tuning {
namespace {

using google::protobuf::Empty;
using TuningJob = vertex::HyperparameterTuningJob;

StatusOr<vertex::ListHyperparameterTuningJobsResponse> List(
    store::Store& store, const vertex::ListHyperparameterTuningJobsRequest& request) {
  ASSIGN_OR_RETURN(const store::Range range, store::RangeIn(request.parent(), spec::kTuningJobs));
  ASSIGN_OR_RETURN(const auto mask,
                   resource::CheckedReadMask(TuningJob::descriptor(), request.read_mask()));
  const bool with_trials = mask.paths().empty() || std::ranges::count(mask.paths(), "trials") > 0;
  vertex::ListHyperparameterTuningJobsResponse response;
  RETURN_IF_ERROR(store::List(store, range, request, response,
                              [&](const store::Snapshot& snapshot, google::protobuf::Message& job) {
                                return with_trials
                                           ? AttachTrials(snapshot, static_cast<TuningJob&>(job))
                                           : OkStatus();
                              }));
  return response;
}

// Those that the watcher has not seen end, and a batch of those that it has not seen at all.
Strings WantedTrials(const Json& window, int64_t last_id, bool& more) {
  constexpr int64_t kBatch = 200;
  Strings ids;
  const int64_t after = std::clamp<int64_t>(JsonInt(window, "after"), 0, last_id);
  for (const Json& id : JsonField(window, "open")) {
    if (id.is_number_integer() && id >= 1 && id <= after)
      ids.push_back(std::to_string(id.get<int64_t>()));
  }
  for (int64_t id = after + 1; id <= std::min(last_id, after + kBatch); ++id)
    ids.push_back(std::to_string(id));
  more = last_id > after + kBatch;
  return ids;
}

}  // namespace

Status AttachTrials(const store::Snapshot& snapshot, TuningJob& job) {
  vertex::Trial trial;
  return snapshot.Scan({.collection = studies::TrialsOf(job.name()), .oldest_first = true}, trial,
                       [&](int64_t /*position*/) {
                         *job.add_trials() = std::move(trial);
                         return true;
                       });
}

StatusOr<TuningJob> TuningService::Create(const rpc::Caller& caller, const std::string& parent,
                                          const Job& requested, const jobs::AlsoStore& also) const {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  // Only what a caller may set is taken, so a job that was read back can be sent again.
  Job job;
  job.set_display_name(requested.display_name());
  *job.mutable_labels() = requested.labels();
  *job.mutable_study_spec() = requested.study_spec();
  *job.mutable_trial_job_spec() = requested.trial_job_spec();
  job.set_max_trial_count(requested.max_trial_count());
  job.set_parallel_trial_count(requested.parallel_trial_count());
  job.set_max_failed_trial_count(requested.max_failed_trial_count());
  if (requested.has_encryption_spec()) *job.mutable_encryption_spec() = requested.encryption_spec();
  RETURN_IF_ERROR(operations::CheckSize(job));
  // A stand-in for its trials, which is never stored.
  ASSIGN_OR_RETURN(const jobs::JobRecord trial,
                   jobs_->Prepare(caller, place, spec::AnyJob::Of(job)));

  job.set_name(Format("{}/{}/{}", place.Parent(), spec::kTuningJobs, resource::NewId()));
  job.set_state(vertex::JOB_STATE_PENDING);
  jobs::RecordSubmitter(caller, *job.mutable_labels());
  *job.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *job.mutable_update_time() = job.create_time();
  StudyRun run = studies::Book::New(job.name(), job.study_spec()).run;
  *run.mutable_host_environment() = trial.run.host_environment();
  if (trial.run.has_verdict()) *run.mutable_verdict() = trial.run.verdict();
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    if (also) RETURN_IF_ERROR(also(transaction, spec::AnyJob::Of(job).common));
    RETURN_IF_ERROR(transaction.Put(job));
    return transaction.Put(run);
  }));
  tuner_->Adopt(job.name());
  return job;
}

Status TuningService::Cancel(const std::string& name) const {
  ASSIGN_OR_RETURN(const Job job, Find(name));
  return spec::HasEnded(job.state()) ? OkStatus() : tuner_->Cancel(job.name());
}

StatusOr<TuningJob> TuningService::Find(const std::string& name) const {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseNameIn(spec::kTuningJobs, name));
  return parts_.store->Get<Job>(parsed.Canonical());
}

StatusOr<TuningJob> TuningService::Get(const std::string& name) const {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseNameIn(spec::kTuningJobs, name));
  Job job;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(job, snapshot.Get<Job>(parsed.Canonical()));
    return AttachTrials(snapshot, job);
  }));
  return job;
}

StatusOr<google::longrunning::Operation> TuningService::Delete(const std::string& name) const {
  ASSIGN_OR_RETURN(const Job job, Get(name));
  Strings trial_jobs;
  for (const vertex::Trial& trial : job.trials()) trial_jobs.push_back(trial.custom_job());
  return jobs_->Delete(job.name(), job.state(), trial_jobs);
}

StatusOr<jobs::Glance> TuningService::GlanceAt(const Json& request) const {
  ASSIGN_OR_RETURN(const resource::Name parsed,
                   resource::ParseNameIn(spec::kTuningJobs, JsonString(request, "name")));
  const Json& window = JsonField(request, "trials");
  jobs::Glance glance{.name = parsed.Canonical()};
  Job job;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(job, snapshot.Get<Job>(glance.name));
    if (!window.is_object()) return OkStatus();
    ASSIGN_OR_RETURN(const StudyRun run, snapshot.Get<StudyRun>(studies::RunOf(glance.name)));
    glance.trials = WantedTrials(window, run.last_trial_id(), glance.more);
    for (const std::string& id : *glance.trials) {
      ASSIGN_OR_RETURN(*job.add_trials(), snapshot.Get<vertex::Trial>(
                                              Format("{}/{}", studies::TrialsOf(glance.name), id)));
    }
    return OkStatus();
  }));
  glance.state = job.state();
  glance.changed = window.is_object() &&
                   JsonInt(window, "updated") != resource::FromTimestamp(job.update_time());
  glance.json = resource::ToJson(job);
  return glance;
}

void TuningService::AddMethods(rpc::MethodTable& methods) {
  const auto method = [](std::string_view verb, std::string_view plural = "") {
    return Format("google.cloud.aiplatform.v1.JobService/{}HyperparameterTuningJob{}", verb,
                  plural);
  };
  methods.Add<vertex::CreateHyperparameterTuningJobRequest>(
      method("Create"), [this](const rpc::Caller& caller, const auto& request) {
        return Create(caller, request.parent(), request.hyperparameter_tuning_job());
      });
  methods.Add<vertex::GetHyperparameterTuningJobRequest>(
      method("Get"),
      [this](const rpc::Caller&, const auto& request) { return Get(request.name()); });
  methods.Add<vertex::ListHyperparameterTuningJobsRequest>(
      method("List", "s"),
      [this](const rpc::Caller&, const auto& request) { return List(*parts_.store, request); });
  methods.Add<vertex::CancelHyperparameterTuningJobRequest>(
      method("Cancel"), [this](const rpc::Caller&, const auto& request) -> StatusOr<Empty> {
        RETURN_IF_ERROR(Cancel(request.name()));
        return Empty();
      });
  methods.Add<vertex::DeleteHyperparameterTuningJobRequest>(
      method("Delete"),
      [this](const rpc::Caller&, const auto& request) { return Delete(request.name()); });
}

}  // namespace shunter::tuning
