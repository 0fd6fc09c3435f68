#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/clock.h"
#include "base/status.h"

// Tools that keep one item's failure from holding up the other items of a loop.
namespace shunter {

// Runs `work`, and turns an exception into an INTERNAL error.
Status CatchExceptions(const std::function<Status()>& work);

// Remembers which items of a loop have failed lately. It is not thread-safe.
class Failures {
 public:
  explicit Failures(Nanos pause) : pause_(pause) {}

  // Does nothing for OK. An error is logged, unless it repeats the item's last one.
  void Note(const std::string& item, const Status& status);
  // The item should be left alone until then. It is 0 for one that has never failed.
  Nanos RetryTime(const std::string& item) const;
  bool IsPaused(const std::string& item) const { return NowNanos() < RetryTime(item); }
  void Forget(const std::string& item) { last_.erase(item); }

 private:
  struct Failure {
    Status status;
    Nanos retry_time = 0;
  };

  Nanos pause_;
  std::map<std::string, Failure> last_;
};

}  // namespace shunter
