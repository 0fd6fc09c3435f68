#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/mutex.h"
#include "node/serving/plan.h"

namespace shunter::models {

// Hands requests to the replicas of deployed models, which come to ask for them. It keeps nothing
// that their next reports would not bring back. A job is given by its name. Thread-safe.
class Dispatcher {
 public:
  // Takes in a report, and says whether the replica's health has changed.
  bool Note(const std::string& job, const serving::Report& report);
  // Waits a while for a request for that replica. The result has no id if none came.
  serving::Call Take(const std::string& job, const serving::Report& report);

  // Returns the server's answer. UNAVAILABLE if no replica is healthy, or the one that took it
  // goes.
  StatusOr<serving::Call> Send(const std::string& job, serving::Call request, Nanos limit);

  int HealthyReplicas(const std::string& job);
  // For a job that has ended.
  void Forget(const std::string& job);

 private:
  struct Replica {
    std::string instance;
    int64_t change = 0;
    bool is_healthy = false;
    Nanos last_heard = 0;

    bool IsThere() const;
  };

  struct Pending {
    serving::Call request;
    // The instance that has taken it, or "".
    std::string taker;
    std::optional<serving::Call> answer;
  };

  // `mutex_` guards all of it.
  struct Served {
    std::map<std::string, Replica> replicas;
    // Those whose replicas have started again since. A late report of theirs does not count.
    std::set<std::string> former_instances;
    std::list<Pending> pending;
    bool has_ended = false;
    CondVar changed;

    int HealthyCount() const;
    // Why it is no use to wait for an answer any longer, if so.
    Status CheckHope(const Pending& call, Nanos waited) const;
  };

  std::shared_ptr<Served> Find(const std::string& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::map<std::string, std::shared_ptr<Served>> jobs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::models
