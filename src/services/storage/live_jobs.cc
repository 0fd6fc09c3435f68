#include "services/storage/live_jobs.h"

#include "api/resource/fields.h"
#include "api/spec/job_shape.h"
#include "proto/records.pb.h"

namespace shunter::storage {

StatusOr<std::vector<Nanos>> CreationsOfLiveJobs(store::Store& store, size_t max_count) {
  std::vector<Nanos> times;
  RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
    JobRun run;
    const store::Range runs{.collection = "jobRuns", .oldest_first = true};
    return snapshot.Scan(runs, run, [&](int64_t /*position*/) {
      const auto job = snapshot.Get<vertex::CustomJob>(run.job());
      if (job.ok() && spec::HasEnded(job->state())) return true;
      if (absl::IsNotFound(job.status())) return true;
      times.push_back(job.ok() ? resource::FromTimestamp(job->create_time()) : 0);
      return times.size() < max_count;
    });
  }));
  return times;
}

StatusOr<Nanos> CreationOfOldestLiveJob(store::Store& store) {
  ASSIGN_OR_RETURN(const std::vector<Nanos> times, CreationsOfLiveJobs(store, 1));
  return times.empty() ? kNever : times.front();
}

}  // namespace shunter::storage
