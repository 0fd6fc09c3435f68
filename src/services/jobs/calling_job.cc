#include "services/jobs/calling_job.h"

#include <algorithm>

#include "api/spec/passed_variables.h"
#include "node/attempt_folder.h"
#include "node/supervisor/log_file.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {
namespace {

std::string MasksOf(const JobRun& run, const StateFolder& state) {
  const std::string attempt = AttemptIdOf(BaseName(run.name()), run.attempt());
  return node::AttemptFolder(JoinPath(state.Attempts(), attempt)).Masks();
}

}  // namespace

bool IsJob(const rpc::Caller& caller) { return caller.shell.starts_with(RunNameOf("")); }

StatusOr<std::optional<logs::CallingJob>> CallingJobOf(const rpc::Caller& caller,
                                                       const JobService& jobs, store::Store& store,
                                                       const StateFolder& state) {
  ASSIGN_OR_RETURN(std::optional<StringMap> variables, jobs.InheritedEnvironment(caller));
  if (!variables) return std::nullopt;
  ASSIGN_OR_RETURN(const JobRun run, store.Get<JobRun>(caller.shell));
  ASSIGN_OR_RETURN(const vertex::CustomJob job, jobs.Get(run.job()));
  // The name is the caller's own word, and goes into a file's name.
  const bool is_member =
      std::ranges::count(RosterOf(job.job_spec()), caller.replica, &Member::Name) > 0;
  const JobName name(job.name());
  return logs::CallingJob{
      .project_number = name.project_number,
      .id = name.id,
      .task = is_member ? caller.replica : Member().Name(),
      .secrets = supervisor::WithMasksIn(
          MasksOf(run, state), spec::SecretsToMask(job.job_spec(), *std::move(variables)))};
}

Status MaskInLogsOf(const rpc::Caller& caller, std::string_view secret, store::Store& store,
                    const StateFolder& state) {
  if (!IsJob(caller)) return OkStatus();
  ASSIGN_OR_RETURN(const JobRun run, store.Get<JobRun>(caller.shell));
  return supervisor::AddMask(MasksOf(run, state), secret);
}

}  // namespace shunter::jobs
