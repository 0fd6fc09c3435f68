#include "server/health.h"

namespace shunter::server {

Status CheckLoop(std::string_view subject, Nanos stalled_for, Nanos limit) {
  if (stalled_for <= limit) return OkStatus();
  return Unavailable("The loop that follows {} has been stalled for {}.", subject,
                     FormatDuration(stalled_for));
}

Status WriterProbe::Check() {
  constexpr std::chrono::seconds kPatience(4);
  MutexLock lock(mutex_);
  if (!probe_.valid() || probe_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    deadline_ = std::chrono::steady_clock::now() + kPatience;
    probe_ = std::async(std::launch::async, [this] {
      return store_->Write([](store::Transaction&) { return OkStatus(); });
    });
  }
  const std::shared_future<Status> probe = probe_;
  const auto deadline = deadline_;
  lock.Unlock();
  if (probe.wait_until(deadline) != std::future_status::ready)
    return Unavailable("The store's writer is stalled.");
  return probe.get().ok() ? OkStatus() : Unavailable("The store's writer fails.");
}

}  // namespace shunter::server
