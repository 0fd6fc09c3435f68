#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/status.h"
#include "base/work_queue.h"

namespace shunter {

// Drives the live resources of one kind to their end, several at a time, so that one that fails or
// is slow holds up no other. It holds no lock while a resource is worked on. Thread-safe.
//
// The destructor waits for the work under way, so declare a controller after all that its work
// uses.
class Controller {
 public:
  // What is kept in memory for one resource. One thread uses it at a time. After an error it is
  // destroyed, and loaded again after a back-off.
  class Resource {
   public:
    virtual ~Resource() = default;
    // Returns how long to wait unless it is woken, which may be kNever; or nothing if it is done.
    virtual StatusOr<std::optional<Nanos>> Reconcile() = 0;
  };
  using Loaded = StatusOr<std::unique_ptr<Resource>>;
  // Asks for one resource to be reconciled soon. It is quick, and any thread may call it.
  using Waker = std::function<void()>;

  struct Options {
    // Returns the names of the resources that are live in the store. It is repeated until it works.
    std::function<StatusOr<Strings>()> scan;
    // Returns null for a resource that is gone.
    std::function<Loaded(const std::string& name, Waker wake)> load;
    size_t max_threads = 4;
    std::function<Nanos()> now = SteadyNanos;
  };

  explicit Controller(Options options) : options_(std::move(options)) {}
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  // Scans on a thread of its own, so that a long history does not hold up the service's start.
  void Start();
  // Scans before it returns, so that Count() is true from then on.
  void ScanAndStart();

  // For a resource that has just been stored.
  void Add(const std::string& name);
  // The same as its Waker. It does nothing for a resource that is not followed.
  void Wake(const std::string& name);
  // Runs `change` on the calling thread, between two reconciliations. If that succeeds, the
  // resource is followed from then on even if it was not before.
  Status Change(const std::string& name, const std::function<Status(Resource&)>& change);

  size_t Count() const;
  // For how long the scan has been failing, or the slowest resource has been worked on.
  Nanos StalledFor() const;

 private:
  Status Scan();
  void Work();
  // These two are called with the name taken from the queue, and release the lock meanwhile. `work`
  // gets null if the resource is gone.
  void ReconcileOne(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status WithResource(const std::string& name,
                      const std::function<Status(std::unique_ptr<Resource>&)>& work)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Forget(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartThreadIfNeeded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;

  mutable Mutex mutex_;
  // Idle workers wait on the first, and all other threads on the second.
  CondVar work_;
  CondVar changed_;
  WorkQueue queue_ ABSL_GUARDED_BY(mutex_);
  // Only the thread that has taken a name from the queue uses its resource.
  std::map<std::string, std::unique_ptr<Resource>> resources_ ABSL_GUARDED_BY(mutex_);
  // An error is logged only when it differs from the resource's last one.
  std::map<std::string, Status> last_errors_ ABSL_GUARDED_BY(mutex_);
  // The names that calls of Change() are waiting for.
  std::multiset<std::string> wanted_ ABSL_GUARDED_BY(mutex_);
  Nanos scan_start_ ABSL_GUARDED_BY(mutex_) = kNever;
  bool quitting_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> workers_ ABSL_GUARDED_BY(mutex_);
  std::thread scanner_;
};

}  // namespace shunter
