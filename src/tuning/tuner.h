#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/failures.h"
#include "base/loop_thread.h"
#include "tuning/trial_loop.h"

namespace shunter::tuning {

// Runs the loops of all live tuning and NAS jobs, on one thread. Thread-safe.
class Tuner {
 public:
  explicit Tuner(Parts parts) : parts_(parts) {}

  // Takes over the jobs that are live in the store, but for those up to the position `last_held`,
  // and starts its thread.
  void Start(int64_t last_held);
  Nanos StalledFor() const { return thread_.StalledFor(); }

  // For a job that has just been stored.
  void Adopt(const std::string& name);
  // Returns once the request is stored. OK for a job that has ended.
  Status Cancel(const std::string& name);
  size_t LiveJobCount() const { return live_count_; }

 private:
  static constexpr Nanos kPauseAfterError = 3 * kSecond;

  Status AdoptStored();
  // These two return when to run again.
  StatusOr<Nanos> RunOnce();
  Nanos PassOver(const std::string& name);
  // Loads the loop if it has to, and drops it if `work` fails.
  Status WithLoop(const std::string& name, const std::function<Status(TrialLoop&)>& work);

  const Parts parts_;
  int64_t last_held_ = 0;
  bool has_scanned_ = false;
  Event wake_;
  std::mutex mutex_;
  // A loop is null until it has been loaded.
  std::map<std::string, std::unique_ptr<TrialLoop>> live_;
  Failures failures_{kPauseAfterError};
  std::atomic<size_t> live_count_ = 0;
  LoopThread thread_{&wake_};
};

}  // namespace shunter::tuning
