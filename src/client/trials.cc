#include "client/trials.h"

#include "api/resource/names.h"
#include "api/spec/nas_shape.h"
#include "base/encoding.h"
#include "base/file.h"

namespace shunter::client {
namespace {

StatusOr<Search> FindStudy(Connection& connection, const std::string& parent,
                           const std::string& reference) {
  const std::string name =
      IsDigits(reference) ? Format("{}/studies/{}", parent, reference) : reference;
  StatusOr<Json> found = NotFound("No such name.");
  if (resource::ParseNameIn("studies", name).ok() && IsDigits(BaseName(name)))
    found = connection.Call("GET", "/v1/" + name);
  if (absl::IsNotFound(found.status())) {
    found = connection.Call("POST", Format("/v1/{}/studies:lookup", parent),
                            DumpJson({{"displayName", reference}}));
  }
  RETURN_IF_ERROR(found.status());
  ASSIGN_OR_RETURN(const auto study, MessageFrom<vertex::Study>(*found));
  Search search{.name = study.name(), .spec = study.study_spec()};
  RETURN_IF_ERROR(connection.ForEach(Format("/v1/{}/trials?pageSize=1000", study.name()), "trials",
                                     [&](const Json& trial) -> StatusOr<bool> {
                                       ASSIGN_OR_RETURN(search.trials.emplace_back(),
                                                        MessageFrom<vertex::Trial>(trial));
                                       return true;
                                     }));
  return search;
}

}  // namespace

Search SearchOf(const spec::AnyJob& job) {
  if (!job.tuning) return {};
  const vertex::HyperparameterTuningJob& tuning = *job.tuning;
  Search search{.name = job.common.name(),
                .spec = tuning.study_spec(),
                .trials = {tuning.trials().begin(), tuning.trials().end()}};
  if (!job.nas) return search;
  search.is_nas = true;
  for (const auto& trial : job.nas->nas_job_output().multi_trial_job_output().train_trials())
    search.retrained.push_back(spec::TrialOf(trial));
  return search;
}

StatusOr<Search> FindSearch(JobClient& jobs, const std::string& reference) {
  const StatusOr<spec::AnyJob> job = jobs.Find(reference);
  if (absl::IsNotFound(job.status())) {
    StatusOr<Search> study = FindStudy(jobs.Api(), jobs.Parent(), reference);
    if (!absl::IsNotFound(study.status())) return study;
  }
  RETURN_IF_ERROR(job.status());
  ASSIGN_OR_RETURN(const spec::AnyJob whole, jobs.Whole(*job));
  if (!whole.tuning) {
    return InvalidArgument(
        "Job {} is a custom job, so it has no trials. --tune makes a tuning job.",
        BaseName(whole.common.name()));
  }
  return SearchOf(whole);
}

StatusOr<std::set<std::string>> StoppedTrialsOf(Connection& connection, const Search& search) {
  std::set<std::string> ids;
  if (connection.IsGoogle()) return ids;
  ASSIGN_OR_RETURN(const Json answer, connection.Call("GET", "/shunter/v1/trials:stopped?parent=" +
                                                                 PercentEncode(search.name)));
  for (const Json& id : JsonField(answer, "ids")) ids.insert(id.get<std::string>());
  return ids;
}

}  // namespace shunter::client
