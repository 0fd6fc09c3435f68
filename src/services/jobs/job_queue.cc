#include "services/jobs/job_queue.h"

#include <algorithm>

namespace shunter::jobs {

void JobQueue::Open(std::deque<std::string> stored) {
  const MutexLock lock(mutex_);
  // A job that was pushed meanwhile may now be in line twice. Its second turn is passed over.
  std::ranges::move(waiting_, std::back_inserter(stored));
  waiting_ = std::move(stored);
  is_open_ = true;
  OfferTurn("");
}

void JobQueue::Push(const std::string& id) {
  const MutexLock lock(mutex_);
  waiting_.push_back(id);
  if (first_.empty()) OfferTurn("");
}

std::optional<scheduler::Grant> JobQueue::TryAdmit(const std::string& id,
                                                   const scheduler::Demand& demand) {
  const MutexLock lock(mutex_);
  Loaded& job = loaded_[id];
  if (job.held || !is_open_) return job.held;
  const std::vector<scheduler::Grant> grants =
      scheduler::Admit(capacity_, {&in_use_, 1}, {&demand, 1});
  if (grants.empty()) return std::nullopt;
  Hold(job, grants.front());
  OfferTurn(id);
  return job.held;
}

void JobQueue::Update(const std::string& id, vertex::JobState state, scheduler::Grant held) {
  const MutexLock lock(mutex_);
  const auto [entry, is_new] = loaded_.try_emplace(id);
  if (const auto place = is_new ? std::ranges::find(waiting_, id) : waiting_.end();
      place != waiting_.end())
    waiting_.erase(place);
  if (std::exchange(entry->second.state, state) == state) return;
  Hold(entry->second, std::move(held));
  OfferTurn(id);
}

void JobQueue::Forget(const std::string& id) {
  const MutexLock lock(mutex_);
  if (auto job = loaded_.extract(id)) Hold(job.mapped(), {});
  OfferTurn(id);
}

void JobQueue::Hold(Loaded& job, scheduler::Grant grant) {
  const scheduler::Grant before = job.held.value_or(scheduler::Grant());
  in_use_.replicas += grant.replicas - before.replicas;
  for (const std::string& gpu : before.gpus) std::erase(in_use_.gpus, gpu);
  std::ranges::copy(grant.gpus, std::back_inserter(in_use_.gpus));
  job.held = std::move(grant);
}

void JobQueue::OfferTurn(const std::string& id) {
  if (first_ == id) first_.clear();
  for (; is_open_ && first_.empty() && !waiting_.empty(); waiting_.pop_front()) {
    if (loaded_.try_emplace(waiting_.front()).second) first_ = waiting_.front();
  }
  if (!first_.empty()) on_turn_(first_);
}

void JobQueue::CountEnd(vertex::JobState state) {
  const MutexLock lock(mutex_);
  ++ended_[state];
}

std::map<vertex::JobState, int64_t> JobQueue::CountByState() const {
  const MutexLock lock(mutex_);
  std::map<vertex::JobState, int64_t> counts = ended_;
  counts[vertex::JOB_STATE_QUEUED] = std::ssize(waiting_);
  for (const auto& [id, job] : loaded_) {
    if (!spec::HasEnded(job.state)) ++counts[job.state];
  }
  return counts;
}

bool JobQueue::IsClearing() const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(loaded_,
                             [](const auto& job) { return spec::HasEnded(job.second.state); });
}

}  // namespace shunter::jobs
