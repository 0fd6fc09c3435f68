#include "services/studies/stopped_route.h"

#include "api/resource/names.h"
#include "api/spec/any_job.h"
#include "services/studies/study_state.h"

namespace shunter::studies {

StatusOr<http::Response> ListStoppedTrials(const http::Request& request, store::Store& store) {
  ASSIGN_OR_RETURN(const resource::Name parent, resource::ParseName(request.Query("parent")));
  const std::string owner = parent.Canonical();
  if (!spec::HasTrials(owner) && !resource::ParseNameIn("studies", owner).ok())
    return InvalidArgument("{} is not the name of a study, a tuning job or a NAS job.", owner);
  const StatusOr<StudyRun> run = store.Get<StudyRun>(RunOf(owner));
  if (absl::IsNotFound(run.status())) return NotFound("There is no {}.", owner);
  RETURN_IF_ERROR(run.status());
  return http::JsonResponse(
      {{"ids", Strings(run->stopped_trials().begin(), run->stopped_trials().end())}});
}

}  // namespace shunter::studies
