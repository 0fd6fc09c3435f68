#include "client/job_client.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/file.h"
#include "resource/fields.h"
#include "resource/names.h"

namespace shunter::client {
namespace {

// All but the trials, which would make a list as large as everything that was ever measured.
constexpr std::string_view kTuningFields =
    "name,displayName,studySpec,maxTrialCount,parallelTrialCount,maxFailedTrialCount,trialJobSpec,"
    "state,createTime,startTime,endTime,updateTime,error,labels,encryptionSpec";

}  // namespace

StatusOr<spec::AnyJob> JobOf(const Json& json) {
  if (spec::IsTuningJobName(JsonString(json, "name"))) {
    ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::HyperparameterTuningJob>(json));
    return spec::AnyJob::Of(std::move(job));
  }
  ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::CustomJob>(json));
  return spec::AnyJob{.common = std::move(job)};
}

StatusOr<spec::AnyJob> JobClient::Find(const std::string& reference) {
  for (const std::string_view kind : {spec::kCustomJobs, spec::kTuningJobs}) {
    const std::string name =
        IsDigits(reference) ? Format("{}/{}/{}", parent_, kind, reference) : reference;
    if (!resource::ParseNameIn(kind, name).ok() || !IsDigits(BaseName(name))) continue;
    const StatusOr<Json> job = connection_->Call("GET", "/v1/" + name);
    if (job.ok()) return JobOf(*job);
    if (!absl::IsNotFound(job.status()) && !absl::IsUnimplemented(job.status()))
      return job.status();
  }
  const std::string literal = ReplaceAll(ReplaceAll(reference, "\\", "\\\\"), "\"", "\\\"");
  ASSIGN_OR_RETURN(std::vector<spec::AnyJob> named,
                   List(Format("displayName=\"{}\"", literal), 1, /*with_trials=*/true));
  if (named.empty() && IsDigits(reference) && !connection_->IsGoogle()) {
    ASSIGN_OR_RETURN(named, Everywhere().List(Format("name:\"*/{}\"", reference), 1,
                                              /*with_trials=*/true));
  }
  if (!named.empty()) return std::move(named.front());
  if (connection_->IsGoogle())
    return NotFound("There is no job {} in {}.", Quoted(reference), parent_);
  return NotFound("There is no job {}. `shunter jobs list --all` shows those of every project.",
                  Quoted(reference));
}

StatusOr<spec::AnyJob> JobClient::Whole(const spec::AnyJob& job) {
  return job.tuning && job.tuning->trials().empty() ? Find(job.common.name()) : job;
}

JobClient JobClient::Everywhere() const {
  return {connection_, std::string(resource::kEverywhere)};
}

StatusOr<std::vector<spec::AnyJob>> JobClient::List(const std::string& filter, size_t limit,
                                                    bool with_trials) {
  Strings terms;
  if (!with_trials && !connection_->IsGoogle())
    terms.push_back(Format("NOT labels.{}:*", spec::kTuningJobLabel));
  if (!Trim(filter).empty()) terms.push_back(filter);
  std::vector<spec::AnyJob> jobs;
  const Status custom = ListKind(spec::kCustomJobs, Join(terms, " AND "), limit, jobs);
  const Status tuning = ListKind(spec::kTuningJobs, filter, limit, jobs);
  // A filter may name a field that only one kind has, and an older service has only one kind.
  if (!absl::IsInvalidArgument(custom) || !tuning.ok()) RETURN_IF_ERROR(custom);
  if (!absl::IsInvalidArgument(tuning) && !absl::IsUnimplemented(tuning)) RETURN_IF_ERROR(tuning);
  std::ranges::stable_sort(jobs, std::greater(), [](const spec::AnyJob& job) {
    return resource::FromTimestamp(job.common.create_time());
  });
  jobs.resize(std::min(jobs.size(), limit));
  return jobs;
}

Status JobClient::ListKind(std::string_view kind, const std::string& filter, size_t limit,
                           std::vector<spec::AnyJob>& jobs) {
  const size_t end = jobs.size() + limit;
  std::string path = Format("/v1/{}/{}?pageSize={}&filter={}", parent_, kind,
                            std::min<size_t>(limit, 1000), PercentEncode(filter));
  if (kind == spec::kTuningJobs) path += Format("&readMask={}", kTuningFields);
  return connection_->ForEach(path, std::string(kind), [&](const Json& job) -> StatusOr<bool> {
    ASSIGN_OR_RETURN(jobs.emplace_back(), JobOf(job));
    return jobs.size() < end;
  });
}

Status JobClient::Cancel(const std::string& name) {
  return connection_->Call("POST", Format("/v1/{}:cancel", name), "{}").status();
}

Status JobClient::Delete(const std::string& name) {
  return connection_->Call("DELETE", "/v1/" + name).status();
}

}  // namespace shunter::client
