#include "server/frontend/connection_limiter.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

namespace shunter::server {

thread_local ConnectionLimiter::Holder* ConnectionLimiter::own_ = nullptr;

ConnectionLimiter::Slot ConnectionLimiter::Take(int socket) {
  const MutexLock lock(mutex_);
  if (holders_.size() >= count_) {
    const auto stalest = std::ranges::min_element(
        holders_, {}, [](const Holder& holder) { return holder.due.load(); });
    if (stalest == holders_.end() || stalest->due > NowNanos()) return nullptr;
    shutdown(stalest->socket, SHUT_RDWR);
    stalest->evicted = true;
    leaving_.splice(leaving_.end(), holders_, stalest);
  }
  const auto holder = holders_.emplace(holders_.end(), socket, patience_);
  own_ = &*holder;
  return {own_, [this, holder](Holder* /*same*/) {
            const MutexLock until_gone(mutex_);
            own_ = nullptr;
            (holder->evicted ? leaving_ : holders_).erase(holder);
          }};
}

void ConnectionLimiter::NoteTrustedRequest() {
  if (own_ == nullptr) return;
  own_->in_trusted_request = true;
  own_->due = NowNanos() + own_->patience;
}

void ConnectionLimiter::NoteAnswerSent() {
  if (own_ != nullptr && std::exchange(own_->in_trusted_request, false)) own_->due = NowNanos();
}

}  // namespace shunter::server
