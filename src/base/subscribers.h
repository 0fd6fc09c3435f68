#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"

namespace shunter {

// Callbacks by the key that each waits for, or by "" if it waits for any. Thread-safe.
template <typename... Args>
class Subscribers {
 public:
  // It runs on the publisher's thread. It must be quick, and must not call this object.
  using Callback = std::function<void(Args...)>;
  // Once it is destroyed, its callback is not running and will not run again.
  using Subscription = std::shared_ptr<void>;

  Subscription Add(const std::string& key, Callback callback) {
    const MutexLock lock(mutex_);
    const auto entry = callbacks_.emplace(key, std::move(callback));
    return {this, [entry](Subscribers* self) {
              const MutexLock removing(self->mutex_);
              self->callbacks_.erase(entry);
            }};
  }

  void Publish(const std::string& key, Args... args) const {
    const MutexLock lock(mutex_);
    for (const std::string& wanted : {key, std::string()}) {
      for (auto [entry, end] = callbacks_.equal_range(wanted); entry != end; ++entry)
        entry->second(args...);
    }
  }

 private:
  mutable Mutex mutex_;
  std::multimap<std::string, Callback> callbacks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter
