#pragma once

#include <string>
#include <string_view>

#include "api/store/store.h"
#include "services/jobs/job_secrets.h"
#include "services/pipelines/pipeline_service.h"

namespace shunter::schedules {

inline constexpr std::string_view kSubmitters = "scheduleSubmitters";

// JobSecrets keeps the credentials of the record `name` as if they were those of this job.
StatusOr<vertex::CustomJob> SubmitterAsJob(const store::Snapshot& snapshot,
                                           const std::string& name);

// Keeps the software and credentials of whoever made a schedule, for as long as it may start runs.
// Every call takes the schedule's stored name. Thread-safe.
class Submitters {
 public:
  Submitters(store::Store* store, const jobs::JobSecrets* secrets)
      : store_(store), secrets_(secrets) {}

  // The schedules that have not completed.
  StatusOr<Strings> Schedules() const;
  StatusOr<pipelines::Submitter> Get(const std::string& schedule) const;
  // Each writes `also` in the same commit.
  using Also = std::function<Status(store::Transaction&)>;
  Status Put(const std::string& schedule, const pipelines::Submitter& submitter,
             const Also& also) const;
  Status Delete(const std::string& schedule, const Also& also) const;

 private:
  store::Store* store_;
  const jobs::JobSecrets* secrets_;
};

}  // namespace shunter::schedules
