#include "services/jobs/job_secrets.h"

#include "api/spec/any_job.h"
#include "base/file.h"
#include "base/json.h"
#include "base/secrets.h"

namespace shunter::jobs {
namespace {

// The id of the search that `job` is a trial of, or "".
std::string SearchOf(const vertex::CustomJob& job) {
  const auto label = job.labels().find(std::string(spec::kTuningJobLabel));
  return label == job.labels().end() || spec::HasTrials(job.name()) ? "" : label->second;
}

}  // namespace

void StripSecrets(HostEnvironment& environment) {
  StringMap variables(environment.begin(), environment.end());
  TakeSecrets(variables);
  environment = {variables.begin(), variables.end()};
}

Status JobSecrets::Keep(const vertex::CustomJob& job, const HostEnvironment& environment) const {
  StringMap variables(environment.begin(), environment.end());
  const StringMap secrets = TakeSecrets(variables);
  if (secrets.empty() || !SearchOf(job).empty()) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(folder_));
  return ReplaceFile(FileOf(job.name()), DumpJson({{"job", job.name()}, {"variables", secrets}}),
                     Durability::kSurvivesPowerLoss);
}

Status JobSecrets::Restore(const vertex::CustomJob& job, HostEnvironment& environment) const {
  const std::string search = SearchOf(job);
  const std::string path = FileOf(search.empty() ? job.name() : search);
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
