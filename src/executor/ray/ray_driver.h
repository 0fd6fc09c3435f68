#pragma once

#include <string>

#include "base/file.h"
#include "base/json.h"
#include "base/mutex.h"
#include "executor/ray/ray_folder.h"

namespace shunter::executor {

// Calls embedded/ray_driver.py, which it starts again whenever that has ended. Thread-safe.
class RayDriver {
 public:
  struct Options {
    RayFolder folder;
    // The head's, and this machine's or "" for Ray to find.
    std::string address;
    std::string own_address;
    // Keeps the names of two services on one cluster apart.
    std::string name_space;
    StringMap environment;
  };

  explicit RayDriver(Options options) : options_(std::move(options)) {}
  RayDriver(const RayDriver&) = delete;
  RayDriver& operator=(const RayDriver&) = delete;
  ~RayDriver();

  // Every error is UNAVAILABLE.
  StatusOr<Json> Call(const Json& request);

 private:
  StatusOr<Json> Exchange(const Json& request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status Start() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void End() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;
  Mutex mutex_;
  pid_t pid_ ABSL_GUARDED_BY(mutex_) = 0;
  Fd socket_ ABSL_GUARDED_BY(mutex_);
  // The last failure stands for a while, so that callers do not each wait for one of their own.
  Status failure_ ABSL_GUARDED_BY(mutex_);
  Nanos failure_time_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace shunter::executor
