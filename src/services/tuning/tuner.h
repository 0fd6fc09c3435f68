#pragma once

#include <string>

#include "base/controller.h"
#include "services/tuning/stage.h"

namespace shunter::tuning {

// Runs the trials of all live tuning and NAS jobs. Thread-safe.
class Tuner {
 public:
  // It leaves the jobs up to the position `last_held` in the store alone, unless they are
  // cancelled.
  Tuner(const Parts& parts, int64_t last_held);

  void Start() { controller_.ScanAndStart(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }
  size_t LiveJobCount() const { return controller_.Count(); }

  // For a job that has just been stored.
  void Adopt(const std::string& name) { controller_.Add(name); }
  // Returns once the request is stored. OK for a job that has ended.
  Status Cancel(const std::string& name);

 private:
  Controller controller_;
};

}  // namespace shunter::tuning
