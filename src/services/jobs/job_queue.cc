#include "services/jobs/job_queue.h"

#include <algorithm>

namespace shunter::jobs {
namespace {

// Nothing announces that memory has been freed, or that a job has become overdue.
constexpr Nanos kTickInterval = 2 * kSecond;
// A pass over so few takes microseconds.
constexpr size_t kShortQueue = 64;

}  // namespace

JobQueue::JobQueue(Options options) : options_(std::move(options)) {
  state_.capacity = options_.capacity;
}

void JobQueue::Open(std::map<std::string, scheduler::Account> accounts) {
  const MutexLock lock(mutex_);
  state_.accounts = std::move(accounts);
  is_open_ = true;
  Pass();
}

void JobQueue::SetHosts(std::vector<scheduler::Host> hosts) {
  const MutexLock lock(mutex_);
  if (hosts == state_.capacity.hosts) return;
  state_.capacity.hosts = std::move(hosts);
  Pass();
}

std::optional<Nanos> JobQueue::Tick() {
  const MutexLock lock(mutex_);
  const Nanos now = options_.now();
  if (const Nanos rest = rest_until_ - SteadyNanos(); rest > 0) return rest;
  while (!deadlines_.empty() && deadlines_.begin()->first <= now)
    options_.on_turn(deadlines_.extract(deadlines_.begin()).value().second);
  // So that the pass asks for no further tick.
  next_tick_ = now;
  Pass();
  if (state_.waiting.Size() == 0) {
    next_tick_ = kNever;
    return std::nullopt;
  }
  next_tick_ =
      std::min(now + kTickInterval, deadlines_.empty() ? kNever : deadlines_.begin()->first);
  return next_tick_ - now;
}

void JobQueue::Push(scheduler::Waiting job) {
  const MutexLock lock(mutex_);
  if (state_.waiting.Find(job.id) != nullptr || states_.contains(job.id)) return;
  if (job.deadline != kNever) deadlines_.emplace(job.deadline, job.id);
  job.sequence = ++last_sequence_;
  state_.waiting.Add(std::move(job));
  PassSoon();
}

void JobQueue::Requeue(scheduler::Waiting job) {
  const MutexLock lock(mutex_);
  Remove(job.id);
  states_.erase(job.id);
  job.sequence = ++last_sequence_;
  state_.waiting.Add(std::move(job));
  Pass();
}

void JobQueue::Update(const std::string& id, vertex::JobState state,
                      std::optional<scheduler::Running> held) {
  const MutexLock lock(mutex_);
  states_[id] = state;
  const auto known = state_.running.find(id);
  if (!held) {
    Leave(id);
  } else if (known == state_.running.end()) {
    Remove(id);
    state_.running[id] = *std::move(held);
  } else {
    known->second.end = held->end;
    known->second.is_leaving |= held->is_leaving;
  }
}

void JobQueue::Forget(const std::string& id) {
  const MutexLock lock(mutex_);
  states_.erase(id);
  Leave(id);
}

std::optional<Strings> JobQueue::GrantOf(const std::string& id) const {
  const MutexLock lock(mutex_);
  const auto job = state_.running.find(id);
  if (job == state_.running.end()) return std::nullopt;
  return job->second.gpus;
}

bool JobQueue::MustGiveWay(const std::string& id) const {
  const MutexLock lock(mutex_);
  const auto job = state_.running.find(id);
  return job != state_.running.end() && job->second.is_leaving;
}

bool JobQueue::HasLostGpus(const std::string& id) const {
  const MutexLock lock(mutex_);
  const auto job = state_.running.find(id);
  const Strings all = state_.capacity.Gpus();
  return job != state_.running.end() && std::ranges::any_of(job->second.gpus, [&](const auto& gpu) {
           return std::ranges::count(all, gpu) == 0;
         });
}

std::optional<std::pair<std::string, scheduler::Account>> JobQueue::SettleAccount(
    const std::string& id) {
  const MutexLock lock(mutex_);
  const auto job = state_.running.find(id);
  if (job == state_.running.end()) return std::nullopt;
  const std::string& member = job->second.request->member;
  return std::pair(member, state_.Settle(member, options_.now()));
}

JobQueue::View JobQueue::Look() const {
  const MutexLock lock(mutex_);
  const scheduler::Conditions conditions = Conditions();
  View view{.now = conditions.now,
            .max_gpus_of_member = conditions.max_gpus_of_member,
            .capacity = state_.capacity,
            .running = state_.running,
            .standings = scheduler::StandingsOf(state_, conditions.now)};
  for (const auto& [job, reason, start] : scheduler::Explain(state_, conditions))
    view.waiting.push_back({.job = *job, .reason = reason, .start = start});
  return view;
}

scheduler::Conditions JobQueue::Conditions() const {
  // It is not read for a lone job on an idle machine, which starts whatever it is.
  const bool is_crowded = state_.running.size() + state_.waiting.Size() > 1;
  return {.now = options_.now(),
          .max_gpus_of_member = options_.max_gpus_of_member,
          .spare_memory_mib = is_crowded ? options_.spare_memory_mib() : INT64_MAX};
}

void JobQueue::Remove(const std::string& id) {
  DropDeadline(id);
  state_.Remove(id, options_.now());
}

void JobQueue::Leave(const std::string& id) {
  const bool held_room = state_.running.contains(id);
  if (!held_room && state_.waiting.Find(id) == nullptr) return;
  Remove(id);
  held_room ? Pass() : PassSoon();
}

void JobQueue::DropDeadline(const std::string& id) {
  if (const scheduler::Waiting* job = state_.waiting.Find(id))
    deadlines_.erase({job->deadline, id});
}

void JobQueue::Pass() {
  if (!is_open_ || state_.waiting.Size() == 0) return;
  const Nanos began = SteadyNanos();
  const scheduler::Conditions conditions = Conditions();
  scheduler::Decision decision = scheduler::Decide(state_, conditions);
  const Nanos took = SteadyNanos() - began;
  // Passes that can wait take a twentieth of the time at most.
  rest_until_ = IsShort() ? 0 : began + std::min(20 * took, kTickInterval / 10);
  for (auto& [id, gpus] : decision.starts) {
    DropDeadline(id);
    state_.Start(id, std::move(gpus), conditions.now);
    states_[id] = vertex::JOB_STATE_QUEUED;
    options_.on_turn(id);
  }
  for (const std::string& id : decision.evictions) {
    state_.running.at(id).is_leaving = true;
    options_.on_turn(id);
  }
  if (state_.waiting.Size() == 0) return;
  TickBy(std::min(conditions.now + kTickInterval,
                  deadlines_.empty() ? kNever : deadlines_.begin()->first));
}

bool JobQueue::IsShort() const {
  return state_.waiting.Size() + state_.running.size() <= kShortQueue;
}

void JobQueue::PassSoon() {
  if (!is_open_) return;
  IsShort() || SteadyNanos() >= rest_until_ ? Pass() : TickBy(0);
}

void JobQueue::TickBy(Nanos time) {
  if (time >= next_tick_) return;
  next_tick_ = time;
  options_.on_tick();
}

void JobQueue::CountEnd(vertex::JobState state) {
  const MutexLock lock(mutex_);
  ++ended_[state];
}

std::map<vertex::JobState, int64_t> JobQueue::CountByState() const {
  const MutexLock lock(mutex_);
  std::map<vertex::JobState, int64_t> counts = ended_;
  counts[vertex::JOB_STATE_QUEUED] = static_cast<int64_t>(state_.waiting.Size());
  for (const auto& [id, state] : states_) {
    if (!spec::HasEnded(state)) ++counts[state];
  }
  return counts;
}

bool JobQueue::IsClearing() const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(states_, [](const auto& job) { return spec::HasEnded(job.second); });
}

}  // namespace shunter::jobs
