#include "base/work_queue.h"

#include <algorithm>
#include <utility>

namespace shunter {

void WorkQueue::Add(const std::string& key, Nanos now) {
  entries_.try_emplace(key);
  Wake(key, now);
}

void WorkQueue::Wake(const std::string& key, Nanos now) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (IsTaken(key)) {
    entry.woken_while_taken = true;
  } else if (entry.back_off == 0) {
    SetDueTime(key, std::min(now, entry.due_time));
  }
}

std::optional<std::string> WorkQueue::TakeDue(Nanos now) {
  if (NextDueTime() > now) return std::nullopt;
  std::string key = waiting_.begin()->second;
  Take(key, now);
  return key;
}

void WorkQueue::Take(const std::string& key, Nanos now) {
  take_times_.emplace(key, now);
  SetDueTime(key, kNever);
  entries_.at(key).woken_while_taken = false;
}

void WorkQueue::Reschedule(const std::string& key, Nanos due_time, Nanos now) {
  take_times_.erase(key);
  Entry& entry = entries_.at(key);
  entry.back_off = 0;
  // A time in the past would let a busy key go before all that have waited.
  SetDueTime(key, entry.woken_while_taken ? now : std::max(due_time, now));
}

void WorkQueue::BackOff(const std::string& key, Nanos now) {
  take_times_.erase(key);
  Nanos& back_off = entries_.at(key).back_off;
  back_off = std::clamp(2 * back_off, kFirstBackOff, kMaxBackOff);
  SetDueTime(key, now + back_off);
}

void WorkQueue::Forget(const std::string& key) {
  take_times_.erase(key);
  entries_.erase(key);
}

Nanos WorkQueue::OldestTakeTime() const {
  Nanos oldest = kNever;
  for (const auto& [key, time] : take_times_) oldest = std::min(oldest, time);
  return oldest;
}

void WorkQueue::SetDueTime(const std::string& key, Nanos due_time) {
  waiting_.erase({std::exchange(entries_.at(key).due_time, due_time), key});
  if (due_time != kNever) waiting_.emplace(due_time, key);
}

}  // namespace shunter
