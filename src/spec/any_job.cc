#include "spec/any_job.h"

#include "base/file.h"
#include "resource/fields.h"

namespace shunter::spec {
namespace {

// The two messages give these fields the same names and different numbers.
void CopyShared(const auto& from, auto& to) {
  to.set_name(from.name());
  to.set_display_name(from.display_name());
  to.set_state(from.state());
  *to.mutable_labels() = from.labels();
  if (from.has_encryption_spec()) *to.mutable_encryption_spec() = from.encryption_spec();
  if (from.has_error()) *to.mutable_error() = from.error();
  if (from.has_create_time()) *to.mutable_create_time() = from.create_time();
  if (from.has_start_time()) *to.mutable_start_time() = from.start_time();
  if (from.has_end_time()) *to.mutable_end_time() = from.end_time();
  if (from.has_update_time()) *to.mutable_update_time() = from.update_time();
}

}  // namespace

AnyJob AnyJob::Of(vertex::HyperparameterTuningJob job) {
  AnyJob any;
  CopyShared(job, any.common);
  *any.common.mutable_job_spec() = job.trial_job_spec();
  any.tuning = std::move(job);
  return any;
}

vertex::HyperparameterTuningJob AnyJob::AsTuningJob() const {
  vertex::HyperparameterTuningJob job = tuning.value_or(vertex::HyperparameterTuningJob());
  CopyShared(common, job);
  *job.mutable_trial_job_spec() = common.job_spec();
  return job;
}

std::string AnyJob::ToJson(bool indented) const {
  return tuning ? resource::ToJson(AsTuningJob(), indented) : resource::ToJson(common, indented);
}

bool IsTuningJobName(std::string_view name) { return BaseName(ParentOf(name)) == kTuningJobs; }

}  // namespace shunter::spec
