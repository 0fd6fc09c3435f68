#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/clock.h"

namespace shunter {

// Decides which of a controller's resources is worked on next. A key is never given out twice at
// once. The caller supplies the time, from a clock that does not jump. It is not thread-safe.
class WorkQueue {
 public:
  static constexpr Nanos kFirstBackOff = 100 * kMillisecond;
  static constexpr Nanos kMaxBackOff = 3 * kSecond;

  // Makes the key due now, and keeps it until Forget().
  void Add(const std::string& key, Nanos now);
  // Makes a known key due now, unless it is backing off. One that is taken is due once it is back.
  void Wake(const std::string& key, Nanos now);

  // The key that has been due for the longest, if any is.
  std::optional<std::string> TakeDue(Nanos now);
  // Takes a known key that is not taken, whether or not it is due.
  void Take(const std::string& key, Nanos now);

  // Each of these four gives a taken key back. A parked key is not due until it is woken again.
  void Park(const std::string& key) { take_times_.erase(key); }
  void Reschedule(const std::string& key, Nanos due_time, Nanos now);
  void BackOff(const std::string& key, Nanos now);
  void Forget(const std::string& key);

  bool Contains(const std::string& key) const { return entries_.contains(key); }
  bool IsTaken(const std::string& key) const { return take_times_.contains(key); }
  bool WasWokenWhileTaken(const std::string& key) const {
    return entries_.at(key).woken_while_taken;
  }
  size_t Size() const { return entries_.size(); }
  Nanos NextDueTime() const { return waiting_.empty() ? kNever : waiting_.begin()->first; }
  // When the key that has been out for the longest was taken, or kNever.
  Nanos OldestTakeTime() const;

 private:
  struct Entry {
    Nanos due_time = kNever;
    // It is 0 unless the last work on the key failed.
    Nanos back_off = 0;
    bool woken_while_taken = false;
  };

  void SetDueTime(const std::string& key, Nanos due_time);

  std::map<std::string, Entry> entries_;
  std::set<std::pair<Nanos, std::string>> waiting_;
  std::map<std::string, Nanos> take_times_;
};

}  // namespace shunter
