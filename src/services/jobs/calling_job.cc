#include "services/jobs/calling_job.h"

#include <algorithm>

#include "api/spec/passed_variables.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {

bool IsJob(const rpc::Caller& caller) { return caller.shell.starts_with(RunNameOf("")); }

StatusOr<std::optional<logs::CallingJob>> CallingJobOf(const rpc::Caller& caller,
                                                       const JobService& jobs,
                                                       store::Store& store) {
  ASSIGN_OR_RETURN(std::optional<StringMap> variables, jobs.InheritedEnvironment(caller));
  if (!variables) return std::nullopt;
  ASSIGN_OR_RETURN(const JobRun run, store.Get<JobRun>(caller.shell));
  ASSIGN_OR_RETURN(const vertex::CustomJob job, jobs.Get(run.job()));
  // The name is the caller's own word, and goes into a file's name.
  const bool is_member =
      std::ranges::count(RosterOf(job.job_spec()), caller.replica, &Member::Name) > 0;
  const JobName name(job.name());
  return logs::CallingJob{.project_number = name.project_number,
                          .id = name.id,
                          .task = is_member ? caller.replica : Member().Name(),
                          .secrets = spec::SecretsToMask(*std::move(variables))};
}

}  // namespace shunter::jobs
