#include "client/job_client.h"

#include <algorithm>

#include "api/pipeline/labels.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/dna_spec.h"
#include "api/spec/nas_shape.h"
#include "api/spec/training_task.h"
#include "base/encoding.h"
#include "base/file.h"

namespace shunter::client {
namespace {

// All but the trials, which would make a list as large as everything that was ever measured.
constexpr std::string_view kTuningFields =
    "name,displayName,studySpec,maxTrialCount,parallelTrialCount,maxFailedTrialCount,trialJobSpec,"
    "state,createTime,startTime,endTime,updateTime,error,labels,encryptionSpec";
constexpr std::string_view kNasFields =
    "name,displayName,nasJobSpec,state,createTime,startTime,endTime,updateTime,error,labels,"
    "encryptionSpec";

google::protobuf::RepeatedPtrField<vertex::Trial>& TrialsOf(spec::AnyJob& job) {
  return *(job.tuning ? *job.tuning : job.tuning.emplace()).mutable_trials();
}

// The trials are those that `jobs:watch` adds, or else what the job itself tells of them.
StatusOr<spec::AnyJob> NasJobOf(const Json& json) {
  ASSIGN_OR_RETURN(const auto nas, MessageFrom<vertex::NasJob>(json));
  spec::AnyJob job = spec::AnyJob::Of(nas);
  auto& trials = TrialsOf(job);
  for (const Json& trial : JsonField(json, "trials")) {
    ASSIGN_OR_RETURN(*trials.Add(), MessageFrom<vertex::Trial>(trial));
  }
  for (const vertex::NasTrial& trial :
       nas.nas_job_output().multi_trial_job_output().search_trials())
    *trials.Add() = spec::TrialOf(trial);
  std::ranges::sort(trials, {}, [](const vertex::Trial& trial) { return ParseInt(trial.id()); });
  return job;
}

// Google tells the architectures only of trials that have succeeded.
Status AddArchitectures(Connection& connection, spec::AnyJob& job) {
  std::map<std::string, vertex::Trial*> by_id;
  for (vertex::Trial& trial : TrialsOf(job)) by_id[trial.id()] = &trial;
  const auto take = [&](const Json& detail) -> StatusOr<bool> {
    const auto trial = by_id.find(JsonString(JsonField(detail, "searchTrial"), "id"));
    if (trial != by_id.end())
      *trial->second->mutable_parameters() = spec::ParseNasParams(JsonString(detail, "parameters"));
    return true;
  };
  return connection.ForEach(Format("/v1/{}/nasTrialDetails?pageSize=100", job.common.name()),
                            "nasTrialDetails", take);
}

// shunter tells all of every trial, a batch at a time.
Status ReplaceTrials(Connection& connection, spec::AnyJob& job) {
  auto& trials = TrialsOf(job);
  trials.Clear();
  for (bool more = true; more;) {
    const Json request = {{"name", job.common.name()}, {"trials", {{"after", trials.size()}}}};
    ASSIGN_OR_RETURN(const Json answer,
                     connection.Call("POST", "/shunter/v1/jobs:watch", DumpJson(request)));
    ASSIGN_OR_RETURN(spec::AnyJob batch, NasJobOf(JsonField(answer, "job")));
    trials.MergeFrom(TrialsOf(batch));
    more = JsonField(answer, "more") == true;
  }
  return OkStatus();
}

}  // namespace

StatusOr<spec::AnyJob> JobOf(const Json& json) {
  if (spec::IsNasJobName(JsonString(json, "name"))) return NasJobOf(json);
  if (spec::IsTuningJobName(JsonString(json, "name"))) {
    ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::HyperparameterTuningJob>(json));
    return spec::AnyJob::Of(std::move(job));
  }
  ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::CustomJob>(json));
  return spec::AnyJob{.common = std::move(job)};
}

void KeepNewest(std::vector<spec::AnyJob>& jobs, size_t limit) {
  std::ranges::stable_sort(jobs, std::greater(), [](const spec::AnyJob& job) {
    return resource::FromTimestamp(job.common.create_time());
  });
  jobs.resize(std::min(jobs.size(), limit));
}

std::string FilterLiteral(std::string_view text) {
  return Format("\"{}\"", ReplaceAll(ReplaceAll(text, "\\", "\\\\"), "\"", "\\\""));
}

StatusOr<spec::AnyJob> JobClient::Find(const std::string& reference) {
  for (const std::string_view kind : {spec::kCustomJobs, spec::kTuningJobs, spec::kNasJobs}) {
    const std::string name =
        IsDigits(reference) ? Format("{}/{}/{}", parent_, kind, reference) : reference;
    if (!resource::ParseNameIn(kind, name).ok() || !IsDigits(BaseName(name))) continue;
    const StatusOr<Json> job = connection_->Call("GET", "/v1/" + name);
    if (job.ok()) return JobOf(*job);
    // A project at Google need not have NAS at all.
    const bool may_lack_kind = kind == spec::kNasJobs && name != reference;
    if (!absl::IsNotFound(job.status()) && !absl::IsUnimplemented(job.status()) && !may_lack_kind)
      return job.status();
  }
  ASSIGN_OR_RETURN(std::vector<spec::AnyJob> named, NewestNamed(reference));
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

StatusOr<std::vector<spec::AnyJob>> JobClient::NewestNamed(const std::string& display_name) {
  const std::string member = connection_->Member();
  Strings circles = {""};
  if (!connection_->IsGoogle()) {
    circles.insert(circles.begin(),
                   member.empty() ? Format(" AND NOT labels.{}:*", spec::kSubmitterLabel)
                                  : Format(" AND labels.{}=\"{}\"", spec::kSubmitterLabel, member));
  }
  for (const std::string& circle : circles) {
    // A pipeline's name stands for its job.
    for (const std::string& name : {display_name, spec::BackingJobName(display_name)}) {
      ASSIGN_OR_RETURN(auto named, List(Format("displayName={}{}", FilterLiteral(name), circle), 1,
                                        /*with_trials=*/true));
      if (!named.empty()) return named;
    }
  }
  return std::vector<spec::AnyJob>();
}

StatusOr<spec::AnyJob> JobClient::Whole(const spec::AnyJob& job) {
  if (!job.nas) return job.tuning && job.tuning->trials().empty() ? Find(job.common.name()) : job;
  ASSIGN_OR_RETURN(spec::AnyJob whole,
                   job.nas->has_nas_job_output() ? job : Find(job.common.name()));
  RETURN_IF_ERROR(
      (connection_->IsGoogle() ? AddArchitectures : ReplaceTrials)(*connection_, whole));
  return whole;
}

JobClient JobClient::Everywhere() const {
  return {connection_, std::string(resource::kEverywhere)};
}

StatusOr<std::vector<spec::AnyJob>> JobClient::List(const std::string& filter, size_t limit,
                                                    bool with_trials) {
  Strings terms;
  if (!with_trials && !connection_->IsGoogle()) {
    for (const std::string_view label : {spec::kTuningJobLabel, pipeline::kRunLabel})
      terms.push_back(Format("NOT labels.{}:*", label));
  }
  if (!Trim(filter).empty()) terms.push_back(filter);
  std::vector<spec::AnyJob> jobs;
  const Status custom = ListKind(spec::kCustomJobs, Join(terms, " AND "), limit, jobs);
  const Status tuning = ListKind(spec::kTuningJobs, filter, limit, jobs);
  const Status nas = ListKind(spec::kNasJobs, filter, limit, jobs);
  // A filter may name a field that only one kind has, and a project at Google need not have NAS.
  if (!absl::IsInvalidArgument(custom) || (!tuning.ok() && !nas.ok())) RETURN_IF_ERROR(custom);
  if (!absl::IsInvalidArgument(tuning)) RETURN_IF_ERROR(tuning);
  if (absl::IsUnavailable(nas)) RETURN_IF_ERROR(nas);
  KeepNewest(jobs, limit);
  return jobs;
}

Status JobClient::ListKind(std::string_view kind, const std::string& filter, size_t limit,
                           std::vector<spec::AnyJob>& jobs) {
  const size_t end = jobs.size() + limit;
  std::string path = Format("/v1/{}/{}?pageSize={}&filter={}", parent_, kind,
                            std::min<size_t>(limit, 1000), PercentEncode(filter));
  if (kind == spec::kTuningJobs) path += Format("&readMask={}", kTuningFields);
  if (kind == spec::kNasJobs) path += Format("&readMask={}", kNasFields);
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
