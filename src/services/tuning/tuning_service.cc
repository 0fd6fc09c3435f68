#include "services/tuning/tuning_service.h"

#include <google/protobuf/empty.pb.h>

#include "api/operations/operations.h"
#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/spec/check_study.h"
#include "api/spec/ignored_fields.h"
#include "api/store/list.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "services/logs/job_logs.h"
#include "services/tuning/nas_service.h"
#include "services/tuning/records.h"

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

StatusOr<spec::AnyJob> ReadJob(store::Store& store, std::string_view kind, const std::string& name,
                               const auto& get) {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseNameIn(kind, name));
  StatusOr<spec::AnyJob> job;
  RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
    job = get(snapshot, parsed.Canonical());
    return OkStatus();
  }));
  return job;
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

// A NasJob's own trials lack what a watcher shows, so it gets a tuning job's beside its fields.
StatusOr<std::string> WithTrials(const spec::AnyJob& job, const TuningJob& holder) {
  ASSIGN_OR_RETURN(Json json, ParseJsonObject(job.ToJson()));
  ASSIGN_OR_RETURN(const Json trials, ParseJsonObject(resource::ToJson(holder)));
  json.update(trials);
  return DumpJson(json);
}

}  // namespace

StudyRun FirstRun(const std::string& owner, const JobRun& trial) {
  StudyRun run;
  run.set_name(studies::RunOf(owner));
  *run.mutable_host_environment() = trial.host_environment();
  jobs::StripSecrets(*run.mutable_host_environment());
  if (trial.has_verdict()) *run.mutable_verdict() = trial.verdict();
  return run;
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
  spec::AnyJob any = spec::AnyJob::Of(std::move(job));
  ASSIGN_OR_RETURN(const jobs::JobRecord trial, jobs_->Prepare(caller, place, any));
  RETURN_IF_ERROR(Begin(caller, place, trial.run, also, any));
  return any.AsTuningJob();
}

Status TuningService::Begin(const rpc::Caller& caller, const resource::Name& place,
                            const JobRun& trial, const jobs::AlsoStore& also,
                            spec::AnyJob& job) const {
  vertex::CustomJob& common = job.common;
  common.set_name(Format("{}/{}/{}", place.Parent(), job.Collection(), resource::NewId()));
  common.set_state(vertex::JOB_STATE_PENDING);
  jobs::RecordSubmitter(caller, *common.mutable_labels());
  *common.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *common.mutable_update_time() = common.create_time();
  RETURN_IF_ERROR(parts_.secrets->Keep(common, trial.host_environment()));
  const Status stored = parts_.store->Write([&](store::Transaction& transaction) {
    if (also) RETURN_IF_ERROR(also(transaction, common));
    RETURN_IF_ERROR(PutBareJob(transaction, job));
    return transaction.Put(FirstRun(common.name(), trial));
  });
  if (!stored.ok()) parts_.secrets->Forget(common.name());
  RETURN_IF_ERROR(stored);
  NoteIgnored(common.name(), job.nas ? spec::IgnoredFieldsOf(job.AsNasJob())
                                     : spec::IgnoredFieldsOf(job.AsTuningJob()));
  tuner_->Adopt(common.name());
  return OkStatus();
}

void TuningService::NoteIgnored(const std::string& job_name, const Strings& fields) const {
  if (fields.empty()) return;
  LogIfError(logs::AppendServiceLines(
      parts_.paths->LogFolderOf(job_name),
      {{.stream = supervisor::LogStream::kWarning, .text = spec::NoticeOfIgnored(fields)}}));
}

Status TuningService::Cancel(std::string_view kind, const std::string& name) const {
  ASSIGN_OR_RETURN(const spec::AnyJob job, Find(kind, name));
  return spec::HasEnded(job.common.state()) ? OkStatus() : tuner_->Cancel(job.common.name());
}

StatusOr<spec::AnyJob> TuningService::Find(std::string_view kind, const std::string& name) const {
  return ReadJob(*parts_.store, kind, name, GetBareJob);
}

StatusOr<spec::AnyJob> TuningService::Get(std::string_view kind, const std::string& name) const {
  return ReadJob(*parts_.store, kind, name, GetWholeJob);
}

StatusOr<google::longrunning::Operation> TuningService::Delete(std::string_view kind,
                                                               const std::string& name) const {
  // The job first: if it has ended, the trials that are read after that are all there will be.
  ASSIGN_OR_RETURN(const spec::AnyJob job, Find(kind, name));
  Strings trial_jobs;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    for (const std::string& owner : {job.common.name(), SecondStageOf(job.common.name())}) {
      ASSIGN_OR_RETURN(const auto trials, snapshot.All<vertex::Trial>(studies::TrialsOf(owner)));
      for (const vertex::Trial& trial : trials) trial_jobs.push_back(trial.custom_job());
    }
    return OkStatus();
  }));
  return jobs_->Delete(job.common.name(), job.common.state(), trial_jobs);
}

StatusOr<jobs::JobSnapshot> TuningService::SnapshotOf(const Json& request) const {
  const std::string name = JsonString(request, "name");
  ASSIGN_OR_RETURN(
      const resource::Name parsed,
      resource::ParseNameIn(spec::IsNasJobName(name) ? spec::kNasJobs : spec::kTuningJobs, name));
  const Json& window = JsonField(request, "trials");
  jobs::JobSnapshot job_snapshot{.name = parsed.Canonical()};
  spec::AnyJob job;
  Job holder;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(job, GetBareJob(snapshot, job_snapshot.name));
    if (!window.is_object()) return OkStatus();
    ASSIGN_OR_RETURN(const StudyRun run, snapshot.Get<StudyRun>(studies::RunOf(job_snapshot.name)));
    Strings& labels =
        job_snapshot.trials.emplace(WantedTrials(window, run.last_trial_id(), job_snapshot.more));
    for (const std::string& id : labels) {
      ASSIGN_OR_RETURN(
          *holder.add_trials(),
          snapshot.Get<vertex::Trial>(Format("{}/{}", studies::TrialsOf(job_snapshot.name), id)));
    }
    ASSIGN_OR_RETURN(const auto trained, snapshot.All<vertex::Trial>(
                                             studies::TrialsOf(SecondStageOf(job_snapshot.name))));
    for (const vertex::Trial& trial : trained)
      labels.push_back(TrialLabel(StageKind::kTrain, trial));
    return OkStatus();
  }));
  job_snapshot.state = job.common.state();
  job_snapshot.changed =
      window.is_object() &&
      JsonInt(window, "updated") != resource::FromTimestamp(job.common.update_time());
  if (job.nas) {
    ASSIGN_OR_RETURN(job_snapshot.json, WithTrials(job, holder));
  } else {
    holder.MergeFrom(job.AsTuningJob());
    job_snapshot.json = resource::ToJson(holder);
  }
  return job_snapshot;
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
      method("Get"), [this](const rpc::Caller&, const auto& request) -> StatusOr<Job> {
        ASSIGN_OR_RETURN(const spec::AnyJob job, Get(spec::kTuningJobs, request.name()));
        return job.AsTuningJob();
      });
  methods.Add<vertex::ListHyperparameterTuningJobsRequest>(
      method("List", "s"),
      [this](const rpc::Caller&, const auto& request) { return List(*parts_.store, request); });
  methods.Add<vertex::CancelHyperparameterTuningJobRequest>(
      method("Cancel"), [this](const rpc::Caller&, const auto& request) -> StatusOr<Empty> {
        RETURN_IF_ERROR(Cancel(spec::kTuningJobs, request.name()));
        return Empty();
      });
  methods.Add<vertex::DeleteHyperparameterTuningJobRequest>(
      method("Delete"), [this](const rpc::Caller&, const auto& request) {
        return Delete(spec::kTuningJobs, request.name());
      });
  AddNasMethods(parts_, jobs_, this, methods);
}

}  // namespace shunter::tuning
