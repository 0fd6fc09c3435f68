#include "server/stored_secrets.h"

#include "api/store/database_file.h"
#include "base/file.h"
#include "proto/records.pb.h"
#include "proto/schedule_records.pb.h"
#include "server/backup_hold.h"
#include "services/pipelines/records.h"
#include "services/schedules/submitters.h"
#include "services/tuning/records.h"

namespace shunter::server {
namespace {

std::string MarkOf(const StateFolder& state) { return state.JobSecrets() + "/migrated"; }

StatusOr<vertex::CustomJob> JobNamed(const store::Snapshot& snapshot, const std::string& name) {
  if (ParentOf(name) == pipelines::kPipelineRuns) return pipelines::RunAsJob(snapshot, name);
  if (ParentOf(name) == schedules::kSubmitters) return schedules::SubmitterAsJob(snapshot, name);
  if (!spec::HasTrials(name)) return snapshot.Get<vertex::CustomJob>(name);
  ASSIGN_OR_RETURN(spec::AnyJob search, tuning::GetBareJob(snapshot, name));
  return std::move(search.common);
}

std::string JobNameOf(const JobRun& run) { return run.job(); }
std::string JobNameOf(const PipelineRun& run) { return run.name(); }
std::string JobNameOf(const ScheduleSubmitter& submitter) { return submitter.name(); }

// The run of a search's stage lies below the search's name, which has six parts.
std::string JobNameOf(const StudyRun& run) {
  Strings parts = Split(run.name(), '/');
  parts.resize(6);
  return Join(parts, "/");
}

template <typename Run>
Status EditRuns(store::Transaction& transaction, const std::string& collection,
                const EnvironmentEdit& edit) {
  ASSIGN_OR_RETURN(const auto entries, transaction.Entries({.collection = collection}));
  for (const auto& entry : entries) {
    StatusOr<Run> run = transaction.Get<Run>(entry.name);
    if (!run.ok() || run->host_environment().empty()) continue;
    if (const auto job = JobNamed(transaction, JobNameOf(*run)); job.ok())
      RETURN_IF_ERROR(edit(*job, *run->mutable_host_environment()));
    jobs::StripSecrets(*run->mutable_host_environment());
    RETURN_IF_ERROR(transaction.Put(*run));
  }
  return OkStatus();
}

bool IsLive(store::Store& store, const std::string& job_name) {
  const StatusOr<vertex::CustomJob> job =
      store.ReadFor([&](const store::Snapshot& snapshot) { return JobNamed(snapshot, job_name); });
  return job.ok() ? !spec::HasEnded(job->state()) : !absl::IsNotFound(job.status());
}

}  // namespace

Status EditEnvironments(store::Store& store, const EnvironmentEdit& edit) {
  return store.Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(EditRuns<JobRun>(transaction, "jobRuns", edit));
    RETURN_IF_ERROR(
        EditRuns<PipelineRun>(transaction, std::string(pipelines::kPipelineRuns), edit));
    RETURN_IF_ERROR(
        EditRuns<ScheduleSubmitter>(transaction, std::string(schedules::kSubmitters), edit));
    for (const std::string_view kind : {spec::kTuningJobs, spec::kNasJobs}) {
      RETURN_IF_ERROR(
          EditRuns<StudyRun>(transaction, Format("projects/*/locations/*/{}/*/runs", kind), edit));
    }
    return OkStatus();
  });
}

bool GetsOwnersSecrets(const vertex::CustomJob& job) {
  return !spec::HasEnded(job.state()) && !job.labels().contains(std::string(spec::kSubmitterLabel));
}

bool IsFreeOfOldSecrets(const StateFolder& state) { return Exists(MarkOf(state)); }

Status RemoveStaleSecrets(const StateFolder& state, store::Store& store,
                          auth::ShellSecrets& shells) {
  const jobs::JobSecrets secrets(state);
  secrets.ForgetUnless([&](const std::string& job) { return IsLive(store, job); });
  if (IsFreeOfOldSecrets(state)) return OkStatus();

  ASSIGN_OR_RETURN(const auto of_shells, auth::WithholdRecordedSecrets(state));
  for (const auto& [id, variables] : of_shells) shells.Remember(id, variables);
  ASSIGN_OR_RETURN(const int64_t last_position, store::LastPosition(state.Database()));
  if (last_position > 0) {
    const bool is_backup = IsBackup(state);
    RETURN_IF_ERROR(EditEnvironments(store, [&](const auto& job, const auto& environment) {
      return GetsOwnersSecrets(job) && !is_backup ? secrets.Keep(job, environment) : OkStatus();
    }));
    RETURN_IF_ERROR(store::EraseDeletedContent(state.Database()));
  }
  RETURN_IF_ERROR(MakeFolders(state.JobSecrets()));
  return WriteFile(MarkOf(state), "");
}

Status RemoveSecretsFromCopy(const std::string& database) {
  ASSIGN_OR_RETURN(const auto store, store::Store::Open(database));
  RETURN_IF_ERROR(EditEnvironments(*store, [](const auto&, const auto&) { return OkStatus(); }));
  return store::EraseDeletedContent(database);
}

}  // namespace shunter::server
