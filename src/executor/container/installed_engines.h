#pragma once

#include <atomic>
#include <map>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/text.h"

namespace shunter::executor {

// Which of podman and docker this machine has, and which images they hold. Thread-safe.
class InstalledEngines {
 public:
  // `wanted` is the only one to use, or "" for either.
  explicit InstalledEngines(const std::string& wanted);

  bool Any() const { return !installed_.empty(); }
  // podman, unless only docker is there or is wanted.
  std::string First() const { return Any() ? installed_.front() : fallback_; }
  // The first that has the image, or else one that cannot say just now, or else the first.
  // A job with a `gpu` that podman does not know goes to docker, unless only podman has its image.
  std::string For(const std::string& image, const std::string& gpu = "");
  // Also true while an engine cannot say, so that the job waits for it instead of running
  // elsewhere.
  bool Has(const std::string& image) { return !HolderOf(image).empty(); }

 private:
  struct Finding {
    std::string holder;
    Nanos expiry = 0;
  };

  bool PodmanKnows(const std::string& gpu);
  std::string HolderOf(const std::string& image);
  Finding Search(const std::string& image, const std::string& last_holder) const;

  const std::string fallback_;
  Strings installed_;
  Mutex mutex_;
  std::map<std::string, Finding> findings_ ABSL_GUARDED_BY(mutex_);
  // Until when podman's last good answer about GPUs holds.
  std::atomic<Nanos> podman_trusted_until_ = 0;
};

}  // namespace shunter::executor
