#include "proxy/seats.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

namespace shunter::proxy {

thread_local Seats::Holder* Seats::own_ = nullptr;

Seats::Seat Seats::Take(int socket) {
  const std::scoped_lock lock(mutex_);
  if (seated_.size() >= count_) {
    const auto stalest = std::ranges::min_element(
        seated_, {}, [](const Holder& holder) { return holder.due.load(); });
    if (stalest == seated_.end() || stalest->due > NowNanos()) return nullptr;
    shutdown(stalest->socket, SHUT_RDWR);
    stalest->unseated = true;
    leaving_.splice(leaving_.end(), seated_, stalest);
  }
  const auto holder = seated_.emplace(seated_.end(), socket, patience_);
  own_ = &*holder;
  return {own_, [this, holder](Holder* /*same*/) {
            const std::scoped_lock until_gone(mutex_);
            own_ = nullptr;
            (holder->unseated ? leaving_ : seated_).erase(holder);
          }};
}

void Seats::NoteTrustedRequest() {
  if (own_ == nullptr) return;
  own_->in_trusted_request = true;
  own_->due = NowNanos() + own_->patience;
}

void Seats::NoteAnswerSent() {
  if (own_ != nullptr && std::exchange(own_->in_trusted_request, false)) own_->due = NowNanos();
}

}  // namespace shunter::proxy
