#include "services/schedules/submitters.h"

#include "base/file.h"
#include "proto/schedule_records.pb.h"
#include "services/jobs/job_service.h"
#include "services/pipelines/records.h"

namespace shunter::schedules {
namespace {

std::string RecordNameOf(const std::string& schedule) {
  return Format("{}/{}", kSubmitters, BaseName(schedule));
}

}  // namespace

StatusOr<vertex::CustomJob> SubmitterAsJob(const store::Snapshot& snapshot,
                                           const std::string& name) {
  ASSIGN_OR_RETURN(const auto record, snapshot.Get<ScheduleSubmitter>(name));
  vertex::CustomJob holder = pipelines::HolderOfSecrets(name);
  jobs::RecordSubmitter({.member = record.member()}, *holder.mutable_labels());
  return holder;
}

StatusOr<Strings> Submitters::Schedules() const {
  return store_->ReadFor([](const store::Snapshot& snapshot) -> StatusOr<Strings> {
    ASSIGN_OR_RETURN(const auto entries,
                     snapshot.Entries({.collection = std::string(kSubmitters)}));
    Strings schedules;
    for (const auto& entry : entries) {
      // A damaged record must not hold up the other schedules.
      const auto record = snapshot.Get<ScheduleSubmitter>(entry.name);
      LogIfError(record.status());
      if (record.ok()) schedules.push_back(record->schedule());
    }
    return schedules;
  });
}

StatusOr<pipelines::Submitter> Submitters::Get(const std::string& schedule) const {
  ASSIGN_OR_RETURN(auto record, store_->Get<ScheduleSubmitter>(RecordNameOf(schedule)));
  jobs::HostEnvironment& environment = *record.mutable_host_environment();
  RETURN_IF_ERROR(secrets_->Restore(pipelines::HolderOfSecrets(record.name()), environment));
  return pipelines::Submitter{.member = record.member(),
                              .environment = {environment.begin(), environment.end()}};
}

Status Submitters::Put(const std::string& schedule, const pipelines::Submitter& submitter,
                       const Also& also) const {
  ScheduleSubmitter record;
  record.set_name(RecordNameOf(schedule));
  record.set_schedule(schedule);
  record.set_member(submitter.member);
  jobs::HostEnvironment& environment = *record.mutable_host_environment();
  environment.insert(submitter.environment.begin(), submitter.environment.end());
  RETURN_IF_ERROR(secrets_->Keep(pipelines::HolderOfSecrets(record.name()), environment));
  jobs::StripSecrets(environment);
  return store_->Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Put(record));
    return also(transaction);
  });
}

Status Submitters::Delete(const std::string& schedule, const Also& also) const {
  RETURN_IF_ERROR(store_->WriteUrgently([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Delete(RecordNameOf(schedule)));
    return also(transaction);
  }));
  secrets_->Forget(RecordNameOf(schedule));
  return OkStatus();
}

}  // namespace shunter::schedules
