#include "services/tuning/tuning_service.h"

#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/ignored_fields.h"
#include "api/store/list.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "services/logs/job_logs.h"
#include "services/tuning/nas_service.h"
#include "services/tuning/records.h"
#include "services/tuning/trial_loop.h"

namespace shunter::tuning {
namespace {

using TuningJob = vertex::HyperparameterTuningJob;

// Those that the watcher has not seen end, and a batch of those that it has not seen at all.
Strings WantedTrials(const Json& window, int64_t last_id, bool& more) {
  const int64_t batch = JsonField(window, "onlyOpen") == true ? 0 : 200;
  Strings ids;
  const int64_t after = std::clamp<int64_t>(JsonInt(window, "after"), 0, last_id);
  for (const Json& id : JsonField(window, "open")) {
    if (id.is_number_integer() && id >= 1 && id <= after)
      ids.push_back(std::to_string(id.get<int64_t>()));
  }
  for (int64_t id = after + 1; id <= std::min(last_id, after + batch); ++id)
    ids.push_back(std::to_string(id));
  more = last_id > after + batch;
  return ids;
}

// A NasJob's own trials lack what a watcher shows, so it gets a tuning job's beside its fields.
StatusOr<std::string> WithTrials(const spec::AnyJob& job, const TuningJob& holder) {
  ASSIGN_OR_RETURN(Json json, ParseJsonObject(job.ToJson()));
  ASSIGN_OR_RETURN(const Json trials, ParseJsonObject(resource::ToJson(holder)));
  json.update(trials);
  return DumpJson(json);
}

StatusOr<Strings> LiveSearches(store::Store& store, int64_t last_held) {
  Strings live;
  const auto is_live = [](const auto& job) { return !spec::HasEnded(job.state()); };
  RETURN_IF_ERROR(store::FindLive<vertex::HyperparameterTuningJob>(
      store, store::Everywhere(spec::kTuningJobs, last_held + 1), is_live, live));
  RETURN_IF_ERROR(store::FindLive<vertex::NasJob>(
      store, store::Everywhere(spec::kNasJobs, last_held + 1), is_live, live));
  return live;
}

}  // namespace

TuningService::TuningService(const Parts& parts, const jobs::JobService* jobs, int64_t last_held)
    : parts_(parts),
      jobs_(jobs),
      last_held_(last_held),
      searches_({.scan = [=] { return LiveSearches(*parts.store, last_held); },
                 .load = std::bind_front(TrialLoop::Load, parts)}) {}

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
    RETURN_IF_ERROR(PutBareJob(transaction, job));
    RETURN_IF_ERROR(transaction.Put(FirstRun(common.name(), trial)));
    return also ? also(transaction, common) : OkStatus();
  });
  if (!stored.ok()) parts_.secrets->Forget(common.name());
  RETURN_IF_ERROR(stored);
  NoteIgnored(common.name(), job.nas ? spec::IgnoredFieldsOf(job.AsNasJob())
                                     : spec::IgnoredFieldsOf(job.AsTuningJob()));
  searches_.Add(common.name());
  return OkStatus();
}

void TuningService::NoteIgnored(const std::string& job_name, const Strings& fields) const {
  const Strings ignored = jobs_->TheMachine().IgnoredHere(fields);
  if (ignored.empty()) return;
  LogIfError(logs::AppendServiceLines(
      parts_.paths->LogFolderOf(job_name),
      {{.stream = supervisor::LogStream::kWarning, .text = spec::NoticeOfIgnored(ignored)}}));
}

StatusOr<TuningJob> TuningService::Extend(const rpc::Caller& caller,
                                          const ExtendSearchRequest& request) const {
  ASSIGN_OR_RETURN(const std::string name, TuningJobs().Canonical(request.name()));
  ASSIGN_OR_RETURN(const spec::AnyJob job, Find(name));
  ASSIGN_OR_RETURN(const int64_t position,
                   parts_.store->ReadFor(
                       [&](const store::Snapshot& snapshot) { return snapshot.PositionOf(name); }));
  if (position <= last_held_)
    return FailedPrecondition("The job is held in this backup until `shunter resume` is run.");
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(resource::ParentNameOf(name)));
  ASSIGN_OR_RETURN(const jobs::JobRecord trial, jobs_->Prepare(caller, place, job));
  if (trial.run.has_verdict())
    return FailedPrecondition("{}", trial.run.verdict().error().message());
  StatusOr<Job> extended;
  RETURN_IF_ERROR(searches_.Change(name, [&](Controller::Resource& search) {
    extended = dynamic_cast<TrialLoop&>(search).Extend(request, caller, trial.run);
    return extended.status();
  }));
  return extended;
}

Status TuningService::Cancel(const rpc::Caller& caller, const std::string& name) const {
  ASSIGN_OR_RETURN(const spec::AnyJob job, Find(name));
  if (spec::HasEnded(job.common.state())) return OkStatus();
  return searches_.Change(name, [&](Controller::Resource& search) {
    return dynamic_cast<TrialLoop&>(search).Cancel(caller.member);
  });
}

StatusOr<spec::AnyJob> TuningService::Find(const std::string& name) const {
  return parts_.store->ReadFor(
      [&](const store::Snapshot& snapshot) { return GetBareJob(snapshot, name); });
}

StatusOr<jobs::JobSnapshot> TuningService::SnapshotOf(const Json& request) const {
  const std::string name = JsonString(request, "name");
  ASSIGN_OR_RETURN(std::string stored,
                   (spec::IsNasJobName(name) ? NasJobs() : TuningJobs()).Canonical(name));
  const Json& window = JsonField(request, "trials");
  jobs::JobSnapshot job_snapshot{.name = std::move(stored)};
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
  methods.Add<vertex::CreateHyperparameterTuningJobRequest>(
      "google.cloud.aiplatform.v1.JobService/CreateHyperparameterTuningJob",
      [this](const rpc::Caller& caller, const auto& request) {
        return Create(caller, request.parent(), request.hyperparameter_tuning_job());
      });
  methods.Add<ExtendSearchRequest>("shunter.TuningJobs/ExtendSearch",
                                   std::bind_front(&TuningService::Extend, this));
  AddNasMethods(parts_, jobs_, this, methods);
}

}  // namespace shunter::tuning
