#include "services/models/endpoints/dispatcher.h"

#include "base/crypto.h"
#include "node/gang.h"

namespace shunter::models {
namespace {

constexpr Nanos kLongestSilence = 4 * serving::kReportPeriod;
constexpr Nanos kLongestWaitForCall = 15 * kSecond;
constexpr size_t kMaxPendingCalls = 256;

}  // namespace

bool Dispatcher::Replica::IsThere() const { return SteadyNanos() - last_heard < kLongestSilence; }

int Dispatcher::Served::HealthyCount() const {
  return static_cast<int>(std::ranges::count_if(replicas, [](const auto& entry) {
    return entry.second.is_healthy && entry.second.IsThere();
  }));
}

Status Dispatcher::Served::CheckHope(const Pending& call, Nanos waited) const {
  if (has_ended) return Unavailable("The model's job has ended.");
  if (!call.taker.empty()) {
    const bool is_there = std::ranges::any_of(replicas, [&](const auto& entry) {
      return entry.second.instance == call.taker && entry.second.IsThere();
    });
    return is_there ? OkStatus() : Unavailable("The model's replica ended before it answered.");
  }
  // A service that has just started has yet to hear from them.
  if (HealthyCount() > 0 || (replicas.empty() && waited < kLongestSilence)) return OkStatus();
  return Unavailable("No replica of the model is healthy.");
}

std::shared_ptr<Dispatcher::Served> Dispatcher::Find(const std::string& job) {
  std::shared_ptr<Served>& served = jobs_[job];
  if (!served) served = std::make_shared<Served>();
  return served;
}

bool Dispatcher::Note(const std::string& job, const serving::Report& report) {
  const MutexLock lock(mutex_);
  const std::shared_ptr<Served> served = Find(job);
  for (Pending& call : served->pending) {
    if (call.request.id == report.answer.id) call.answer = report.answer;
  }
  served->changed.NotifyAll();
  if (served->former_instances.contains(report.instance) ||
      served->replicas.size() > node::kMaxReplicas)
    return false;
  const int before = served->HealthyCount();
  Replica& replica = served->replicas[report.replica];
  if (replica.instance != report.instance) {
    if (!replica.instance.empty()) served->former_instances.insert(replica.instance);
    replica = {.instance = report.instance};
  }
  if (report.change >= replica.change) {
    replica.change = report.change;
    replica.is_healthy = report.is_healthy;
  }
  replica.last_heard = SteadyNanos();
  return served->HealthyCount() != before;
}

serving::Call Dispatcher::Take(const std::string& job, const serving::Report& report) {
  const MutexLock lock(mutex_);
  const std::shared_ptr<Served> served = Find(job);
  auto call = served->pending.end();
  const auto can_return = [&] {
    const auto replica = served->replicas.find(report.replica);
    call = served->pending.end();
    if (served->has_ended || replica == served->replicas.end()) return served->has_ended;
    const Replica& asker = replica->second;
    if (asker.instance == report.instance && asker.is_healthy && asker.IsThere())
      call = std::ranges::find(served->pending, "", &Pending::taker);
    return call != served->pending.end();
  };
  served->changed.Await(mutex_, can_return, kLongestWaitForCall);
  if (call == served->pending.end()) return {};
  call->taker = report.instance;
  return call->request;
}

StatusOr<serving::Call> Dispatcher::Send(const std::string& job, serving::Call request,
                                         Nanos limit) {
  request.id = RandomHex(12);
  const MutexLock lock(mutex_);
  const std::shared_ptr<Served> served = Find(job);
  if (served->pending.size() >= kMaxPendingCalls) {
    return absl::ResourceExhaustedError(
        Format("{} requests are waiting for this model. Send fewer at once.", kMaxPendingCalls));
  }
  const auto call = served->pending.insert(served->pending.end(), {.request = std::move(request)});
  served->changed.NotifyAll();
  Status hope;
  for (const Nanos start = SteadyNanos(); !call->answer; served->changed.Wait(mutex_, kSecond)) {
    const Nanos waited = SteadyNanos() - start;
    hope = waited < limit ? served->CheckHope(*call, waited)
                          : absl::DeadlineExceededError(Format(
                                "The model did not answer within {}.", FormatDuration(limit)));
    if (!hope.ok()) break;
  }
  std::optional<serving::Call> answer = std::move(call->answer);
  served->pending.erase(call);
  if (!answer) return hope;
  return *std::move(answer);
}

int Dispatcher::HealthyReplicas(const std::string& job) {
  const MutexLock lock(mutex_);
  const auto served = jobs_.find(job);
  return served == jobs_.end() ? 0 : served->second->HealthyCount();
}

void Dispatcher::Forget(const std::string& job) {
  const MutexLock lock(mutex_);
  const std::shared_ptr<Served> served = Find(job);
  served->has_ended = true;
  served->changed.NotifyAll();
  jobs_.erase(job);
}

}  // namespace shunter::models
