#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/file.h"
#include "base/mutex.h"
#include "base/status.h"

namespace shunter {

// Calls back when a folder's files change or a process exits, all from one thread. A callback must
// be quick and must not call the watcher. Thread-safe.
class Watcher {
 public:
  // Once it is destroyed, its callback is not running and will not run again.
  using Subscription = std::shared_ptr<void>;

  static StatusOr<std::unique_ptr<Watcher>> Start();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  // Where the kernel refuses the watch, nothing calls back, so callers also look now and then.
  Subscription OnFolderChange(const std::string& folder, std::function<void()> callback);
  // The same with the name of each file that changed, or with "" if some names were lost.
  Subscription OnFileChange(const std::string& folder,
                            std::function<void(std::string_view)> callback);
  // Calls back once. `process` is a pidfd that outlives the subscription.
  Subscription OnExit(const Fd& process, std::function<void()> callback);

 private:
  struct Entry {
    std::string folder;
    int watch = -1;
    int process = -1;
    std::function<void(std::string_view)> callback;
  };

  Watcher() = default;
  Subscription Add(Entry entry);
  void Remove(uint64_t id);
  void Run();
  void DispatchFolderChanges() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Fd epoll_;
  Fd inotify_;
  Pipe quit_;
  Mutex mutex_;
  std::map<uint64_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t next_id_ ABSL_GUARDED_BY(mutex_) = 2;
  std::thread thread_;
};

}  // namespace shunter
