#pragma once

#include <string>
#include <vector>

#include "api/spec/job_shape.h"
#include "services/scheduler/admission.h"

namespace shunter::jobs {

// One replica. The place of one in the roster is its rank.
struct Member {
  int pool = 0;
  int index = 0;

  // "workerpool1-0".
  std::string Name() const { return Format("workerpool{}-{}", pool, index); }
};

// The primary first. Reducers are not members: they never join the training code's group.
std::vector<Member> RosterOf(const vertex::CustomJobSpec& spec);
// More would only crowd one machine.
inline constexpr int kMaxReducers = 64;
std::vector<Member> ReducersOf(const vertex::CustomJobSpec& spec);
// Reducers take a few megabytes each, and are not counted.
scheduler::Demand DemandOf(const vertex::CustomJobSpec& spec);

// The parts of a job's stored name, projects/NUMBER/locations/REGION/customJobs/ID.
struct JobName {
  std::string project_number;
  std::string region;
  std::string id;

  explicit JobName(std::string_view name);
};

// The collection of run records in the store, and the name of a job's.
inline constexpr std::string_view kRuns = "jobRuns";
inline std::string RunNameOf(std::string_view job_id) { return Format("{}/{}", kRuns, job_id); }

std::string AttemptIdOf(std::string_view job_id, int attempt);
// The job that an attempt's id belongs to.
std::string JobIdOfAttempt(std::string_view attempt_id);

}  // namespace shunter::jobs
