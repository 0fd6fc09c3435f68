#include "services/jobs/job_secrets.h"

#include "api/spec/any_job.h"
#include "api/spec/experiment_shape.h"
#include "base/file.h"
#include "base/json.h"
#include "base/secrets.h"

namespace shunter::jobs {
namespace {

bool IsTrial(const vertex::CustomJob& job) {
  return !spec::SearchIdOf(job).empty() && !spec::HasTrials(job.name());
}

bool HoldsAny(const HostEnvironment& environment) {
  return std::ranges::any_of(environment,
                             [](const auto& one) { return HoldsSecret(one.first, one.second); });
}

}  // namespace

void StripSecrets(HostEnvironment& environment) {
  if (!HoldsAny(environment)) return;
  StringMap variables(environment.begin(), environment.end());
  TakeSecrets(variables);
  environment = {variables.begin(), variables.end()};
}

Status JobSecrets::Keep(const vertex::CustomJob& job, const HostEnvironment& environment) const {
  if (!HoldsAny(environment) || IsTrial(job)) return OkStatus();
  StringMap variables(environment.begin(), environment.end());
  const StringMap secrets = TakeSecrets(variables);
  RETURN_IF_ERROR(MakeFolders(folder_));
  return ReplaceFile(FileOf(job.name()), DumpJson({{"job", job.name()}, {"variables", secrets}}),
                     Durability::kSurvivesPowerLoss);
}

Status JobSecrets::Restore(const vertex::CustomJob& job, HostEnvironment& environment) const {
  const std::string path = FileOf(IsTrial(job) ? spec::SearchIdOf(job) : job.name());
  const StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return absl::IsNotFound(text.status()) ? OkStatus() : text.status();
  const Json variables = JsonField(ParseJsonObject(*text).value_or(Json()), "variables");
  if (!variables.is_object())
    return DataLoss("{}, which held the job's credentials, is damaged. Submit the job again.",
                    path);
  for (const auto& variable : variables.items())
    environment[variable.key()] = JsonString(variables, variable.key());
  return OkStatus();
}

void JobSecrets::Forget(const std::string& job_name) const {
  LogIfError(RemoveTree(FileOf(job_name)));
}

void JobSecrets::ForgetUnless(const std::function<bool(const std::string&)>& is_live) const {
  for (const std::string& name : ListFolder(folder_).value_or(Strings())) {
    const std::string path = Format("{}/{}", folder_, name);
    const StatusOr<Json> file = ParseJsonObject(ReadFile(path).value_or(""));
    if (name.ends_with(".tmp") || (file.ok() && !is_live(JsonString(*file, "job"))))
      LogIfError(RemoveTree(path));
  }
}

std::string JobSecrets::FileOf(std::string_view job_name) const {
  return Format("{}/{}.json", folder_, BaseName(job_name));
}

}  // namespace shunter::jobs
