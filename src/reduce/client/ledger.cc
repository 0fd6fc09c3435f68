#include "reduce/client/ledger.h"

#include "reduce/error.h"

namespace shunter::reduce {

void Request::LetGo(const std::string* failure) {
  {
    const MutexLock lock(mutex_);
    if (failure != nullptr) failure_ = *failure;
    if (--holds_ > 0) return;
  }
  done_.NotifyAll();
  if (on_done_) on_done_();
}

bool Request::Wait(Nanos patience) const {
  if (!IsDone()) {
    if (patience <= 0) return false;
    const MutexLock lock(mutex_);
    if (!done_.Await(mutex_, [this] { return IsDone(); }, patience)) return false;
  }
  if (failure_) throw Failed("{}", *failure_);
  return true;
}

void Ledger::Add(std::shared_ptr<const Request> request) {
  const MutexLock lock(mutex_);
  if (failure_) throw Failed("{}", *failure_);
  ForgetSucceeded();
  open_.push_back(std::move(request));
  ++started_;
}

Ledger::Standing Ledger::Look() {
  const MutexLock lock(mutex_);
  ForgetSucceeded();
  Standing standing{.started = started_};
  if (!open_.empty()) standing.oldest = open_.front()->Asked();
  return standing;
}

void Ledger::ForgetSucceeded() {
  while (!open_.empty() && open_.front()->HasSucceeded()) open_.pop_front();
}

void Ledger::Fail(const std::string& reason) {
  const MutexLock lock(mutex_);
  if (!failure_) failure_ = reason;
}

std::optional<std::string> Ledger::Failure() const {
  const MutexLock lock(mutex_);
  return failure_;
}

void Ledger::ThrowIfFailed() const {
  if (const std::optional<std::string> failure = Failure()) throw Failed("{}", *failure);
}

std::string OperationNamed(uint64_t sequence) {
  return sequence == 0 ? "the first measurement of the network" : Format("operation {}", sequence);
}

}  // namespace shunter::reduce
