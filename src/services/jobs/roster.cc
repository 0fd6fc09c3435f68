#include "services/jobs/roster.h"

#include <algorithm>
#include <climits>

namespace shunter::jobs {

std::vector<Member> RosterOf(const vertex::CustomJobSpec& spec) {
  std::vector<Member> roster;
  for (int pool = 0; pool < spec.worker_pool_specs_size(); ++pool) {
    if (spec::IsReducerPool(spec.worker_pool_specs(pool))) continue;
    for (int index = 0; index < spec.worker_pool_specs(pool).replica_count(); ++index) {
      roster.push_back({.pool = pool, .index = index});
    }
  }
  return roster;
}

std::vector<Member> ReducersOf(const vertex::CustomJobSpec& spec) {
  std::vector<Member> reducers;
  if (spec.worker_pool_specs_size() <= spec::kReducerPool) return reducers;
  const vertex::WorkerPoolSpec& pool = spec.worker_pool_specs(spec::kReducerPool);
  if (!spec::IsReducerPool(pool)) return reducers;
  for (int index = 0; index < std::min<int64_t>(pool.replica_count(), kMaxReducers); ++index)
    reducers.push_back({.pool = spec::kReducerPool, .index = index});
  return reducers;
}

scheduler::Demand DemandOf(const vertex::CustomJobSpec& spec) {
  int64_t replicas = 0;
  int64_t gpus = 0;
  std::vector<int> by_rank;
  for (const vertex::WorkerPoolSpec& pool : spec.worker_pool_specs()) {
    if (spec::IsReducerPool(pool)) continue;
    replicas += pool.replica_count();
    gpus += pool.replica_count() * spec::GpusOf(pool.machine_spec());
    by_rank.resize(std::max<int64_t>(replicas, 0), spec::GpusOf(pool.machine_spec()));
  }
  return {.replicas = static_cast<int>(replicas),
          .gpus = static_cast<int>(std::min<int64_t>(gpus, INT_MAX)),
          .gpus_by_rank = std::move(by_rank),
          .group = spec.persistent_resource_id()};
}

JobName::JobName(std::string_view name) {
  Strings parts = Split(name, '/');
  parts.resize(6);
  project_number = parts[1];
  region = parts[3];
  id = parts[5];
}

std::string AttemptIdOf(std::string_view job_id, int attempt) {
  return Format("j{}-{}", job_id, attempt);
}

std::string JobIdOfAttempt(std::string_view attempt_id) {
  ConsumePrefix(attempt_id, "j");
  return std::string(Cut(attempt_id, "-").first);
}

}  // namespace shunter::jobs
