#include "services/console/tickets.h"

#include <algorithm>

#include "base/crypto.h"

namespace shunter::console {
namespace {

constexpr Nanos kLifetime = 10 * kMinute;
constexpr size_t kMaxTickets = 256;

}  // namespace

std::string Tickets::Issue(Ticket ticket) {
  const MutexLock lock(mutex_);
  if (issued_.size() == kMaxTickets) issued_.pop_front();
  issued_.push_back(
      {.id = RandomHex(16), .end_time = NowNanos() + kLifetime, .ticket = std::move(ticket)});
  return issued_.back().id;
}

std::optional<Ticket> Tickets::Take(const std::string& id) {
  const MutexLock lock(mutex_);
  std::erase_if(issued_, [](const Issued& one) { return one.end_time < NowNanos(); });
  const auto found =
      std::ranges::find_if(issued_, [&](const Issued& one) { return SecretsEqual(one.id, id); });
  if (found == issued_.end()) return std::nullopt;
  Ticket ticket = std::move(found->ticket);
  issued_.erase(found);
  return ticket;
}

}  // namespace shunter::console
