#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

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
  // Runs `change` on the calling thread, between two reconciliations. If that succeeds, the
  // resource is followed from then on even if it was not before.
  Status Change(const std::string& name, const std::function<Status(Resource&)>& change);

  size_t Count() const;
  // For how long the scan has been failing, or the slowest resource has been worked on.
  Nanos StalledFor() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  Status Scan();
  void Work();
  // These two are called with the lock held and the name taken from the queue, and release the lock
  // meanwhile. `work` gets null if the resource is gone.
  void ReconcileOne(const std::string& name, Lock& lock);
  Status WithResource(const std::string& name, Lock& lock,
                      const std::function<Status(std::unique_ptr<Resource>&)>& work);
  void Forget(const std::string& name);
  void StartThreadIfNeeded();

  const Options options_;

  // Guards all below.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  WorkQueue queue_;
  // Only the thread that has taken a name from the queue uses its resource.
  std::map<std::string, std::unique_ptr<Resource>> resources_;
  // An error is logged only when it differs from the resource's last one.
  std::map<std::string, Status> last_errors_;
  // The names that calls of Change() are waiting for.
  std::multiset<std::string> wanted_;
  Nanos scan_start_ = kNever;
  bool quitting_ = false;
  std::vector<std::thread> workers_;
  std::thread scanner_;
};

}  // namespace shunter
