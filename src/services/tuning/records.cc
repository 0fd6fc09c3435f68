#include "services/tuning/records.h"

#include "api/spec/nas_shape.h"
#include "services/studies/study_state.h"

namespace shunter::tuning {
namespace {

// A NasJob that has nothing else.
std::string SpaceOf(const std::string& job_name) { return job_name + "/spaces/1"; }

Status ForEachTrial(const store::Snapshot& snapshot, const std::string& owner,
                    const std::function<void(vertex::Trial&)>& visit) {
  vertex::Trial trial;
  return snapshot.Scan({.collection = studies::TrialsOf(owner), .oldest_first = true}, trial,
                       [&](int64_t /*position*/) {
                         visit(trial);
                         return true;
                       });
}

Status AttachTrials(const store::Snapshot& snapshot, google::protobuf::Message& resource) {
  auto& job = dynamic_cast<vertex::HyperparameterTuningJob&>(resource);
  return ForEachTrial(snapshot, job.name(),
                      [&](vertex::Trial& trial) { *job.add_trials() = std::move(trial); });
}

Status AttachSpace(const store::Snapshot& snapshot, google::protobuf::Message& resource) {
  auto& job = dynamic_cast<vertex::NasJob&>(resource);
  ASSIGN_OR_RETURN(*job.mutable_nas_job_spec()->mutable_search_space_spec(),
                   GetSpace(snapshot, job.name()));
  return OkStatus();
}

Status AttachOutput(const store::Snapshot& snapshot, google::protobuf::Message& resource) {
  auto& job = dynamic_cast<vertex::NasJob&>(resource);
  auto& output = *job.mutable_nas_job_output()->mutable_multi_trial_job_output();
  RETURN_IF_ERROR(ForEachTrial(snapshot, job.name(), [&](const vertex::Trial& trial) {
    *output.add_search_trials() = spec::NasTrialOf(trial);
  }));
  return ForEachTrial(snapshot, SecondStageOf(job.name()), [&](const vertex::Trial& trial) {
    *output.add_train_trials() = spec::NasTrialOf(trial);
  });
}

template <typename Job>
StatusOr<spec::AnyJob> AsAnyJob(StatusOr<Job> job) {
  RETURN_IF_ERROR(job.status());
  return spec::AnyJob::Of(*std::move(job));
}

}  // namespace

StatusOr<spec::AnyJob> GetBareJob(const store::Snapshot& snapshot, const std::string& name) {
  if (spec::IsNasJobName(name)) return AsAnyJob(snapshot.Get<vertex::NasJob>(name));
  if (!spec::IsTuningJobName(name)) return AsAnyJob(snapshot.Get<vertex::CustomJob>(name));
  return AsAnyJob(snapshot.Get<vertex::HyperparameterTuningJob>(name));
}

Status PutBareJob(store::Transaction& transaction, const spec::AnyJob& job) {
  if (!job.nas) return transaction.Put(job.AsTuningJob());
  vertex::NasJob bare = job.AsNasJob();
  bare.mutable_nas_job_spec()->clear_search_space_spec();
  return transaction.Put(bare);
}

StatusOr<std::string> GetSpace(const store::Snapshot& snapshot, const std::string& job_name) {
  ASSIGN_OR_RETURN(const auto holder, snapshot.Get<vertex::NasJob>(SpaceOf(job_name)));
  return holder.nas_job_spec().search_space_spec();
}

Status PutSpace(store::Transaction& transaction, const std::string& job_name,
                const std::string& space) {
  vertex::NasJob holder;
  holder.set_name(SpaceOf(job_name));
  holder.mutable_nas_job_spec()->set_search_space_spec(space);
  return transaction.Put(holder);
}

std::string SecondStageOf(const std::string& job_name) { return job_name + "/stages/2"; }

std::string InheritedTrialsOf(const std::string& job_name) { return job_name + "/inheritedTrials"; }

std::string ListedTrialsOf(const std::string& job_name) { return job_name + "/listedTrials"; }

const operations::Kind& TuningJobs() {
  static const operations::Kind kKind(
      vertex::HyperparameterTuningJob::default_instance(), {std::string(spec::kTuningJobs)},
      {.attachments = {{.field = "trials", .attach = AttachTrials}}});
  return kKind;
}

const operations::Kind& NasJobs() {
  static const operations::Kind kKind(
      vertex::NasJob::default_instance(), {std::string(spec::kNasJobs)},
      {.attachments = {{.field = "nas_job_spec", .attach = AttachSpace},
                       {.field = "nas_job_output", .attach = AttachOutput}}});
  return kKind;
}

StatusOr<spec::AnyJob> GetWholeJob(const store::Snapshot& snapshot, const std::string& name) {
  if (spec::IsNasJobName(name)) return AsAnyJob(NasJobs().Get<vertex::NasJob>(snapshot, name));
  if (!spec::IsTuningJobName(name)) return GetBareJob(snapshot, name);
  return AsAnyJob(TuningJobs().Get<vertex::HyperparameterTuningJob>(snapshot, name));
}

}  // namespace shunter::tuning
