#include "api/spec/tracking_names.h"

#include "api/resource/names.h"
#include "base/file.h"

namespace shunter::spec {
namespace {

constexpr std::string_view kBoardForm = "tensorboards/ID";
constexpr std::string_view kContextForm = "metadataStores/default/contexts/ID";

bool IsShortName(const std::string& name) { return !name.empty() && !Contains(name, "/"); }

// The name as it is stored, or "" and an error unless it has the collections of `form`.
std::string StoredName(const std::string& name, std::string_view form, const Site& site) {
  const StatusOr<resource::Name> parsed = resource::ParseName(name);
  const Strings wanted = Split(form, '/');
  const Strings parts = parsed.ok() ? Split(parsed->rest, '/') : Strings();
  bool fits = parts.size() == wanted.size();
  for (size_t i = 0; fits && i < parts.size(); i += 2)
    fits = parts[i] == wanted[i] && resource::IsId(parts[i + 1]) && parts[i + 1] != "-";
  if (fits) return parsed->Canonical();
  site.Error(
      "is neither an id nor projects/PROJECT/locations/REGION/{}. An id has up to {} letters, "
      "digits, - and _, and a run's begins with its experiment's.",
      form, resource::kLongestId);
  return "";
}

}  // namespace

void ExpandTrackingNames(const std::string& parent, vertex::CustomJobSpec& spec) {
  if (IsShortName(spec.tensorboard()))
    spec.set_tensorboard(Format("{}/tensorboards/{}", parent, spec.tensorboard()));
  if (IsShortName(spec.experiment()))
    spec.set_experiment(Format("{}/metadataStores/default/contexts/{}", parent, spec.experiment()));
  if (IsShortName(spec.experiment_run()))
    spec.set_experiment_run(Format("{}-{}", spec.experiment(), spec.experiment_run()));
}

void CheckTrackingNames(const vertex::CustomJobSpec& spec, const Site& site) {
  vertex::CustomJobSpec whole = spec;
  ExpandTrackingNames("projects/any/locations/any", whole);
  if (!whole.tensorboard().empty())
    StoredName(whole.tensorboard(), kBoardForm, site.Field("tensorboard"));
  const Site of_run = site.Field("experimentRun");
  if (whole.experiment().empty()) {
    if (!whole.experiment_run().empty())
      of_run.Error("needs experiment too. Add the one it is in.");
    return;
  }
  const Site of_experiment = site.Field("experiment");
  const std::string experiment = StoredName(whole.experiment(), kContextForm, of_experiment);
  if (experiment.empty()) return;
  if (whole.experiment_run().empty()) {
    if (!resource::IsId(BaseName(RunOfJob(experiment, resource::NewId()))))
      of_experiment.Error("is too long to begin the id of the job's run. Shorten it.");
    return;
  }
  const std::string run = StoredName(whole.experiment_run(), kContextForm, of_run);
  if (!run.empty() && (run == experiment || ParentOf(run) != ParentOf(experiment)))
    of_run.Error("is not a run of that experiment. Give the run's own name, such as \"first\".");
}

std::string RunOfJob(const std::string& experiment, const std::string& job_id) {
  return Format("{}-job-{}", experiment, job_id);
}

}  // namespace shunter::spec
