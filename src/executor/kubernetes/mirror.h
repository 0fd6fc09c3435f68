#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "base/event.h"
#include "base/mutex.h"
#include "executor/kubernetes/cluster_api.h"

namespace shunter::executor {

// A copy of some of a cluster's objects, which one watch keeps current. Thread-safe.
class Mirror {
 public:
  struct Options {
    // With a query.
    std::string path;
    // What to keep of an object; null to keep nothing.
    std::function<Json(const Json&)> digest;
    std::function<void()> on_change;
  };

  Mirror(ClusterApi* api, Options options)
      : api_(api), options_(std::move(options)), thread_(&Mirror::Run, this) {}
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  // Fails, and visits nothing, while the copy cannot be trusted. It waits for the first list.
  Status ForEach(const std::function<void(const std::string& name, const Json&)>& visit);

 private:
  void Run();
  Status Follow();
  Status Apply(const Json& event, std::string& version);
  void SetHealth(Status health);

  ClusterApi* api_;
  const Options options_;
  Mutex mutex_;
  CondVar settled_;
  std::map<std::string, Json> objects_ ABSL_GUARDED_BY(mutex_);
  std::optional<Status> health_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> quitting_ = false;
  Event quit_;
  std::thread thread_;
};

}  // namespace shunter::executor
