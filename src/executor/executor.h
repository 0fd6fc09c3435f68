#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"
#include "node/gang.h"
#include "node/supervisor/replica_status.h"

namespace shunter::executor {

// A letter, then lower-case letters, digits and hyphens.
using AttemptId = std::string;

struct ReplicaObservation {
  std::string name;
  supervisor::ReplicaStatus status;
};

struct Observation {
  // Never started, or removed.
  bool absent = true;
  // In the gang's order.
  std::vector<ReplicaObservation> replicas;
};

// Runs gangs of replicas on one back end. Thread-safe. Every call is idempotent, even across a
// restart of the service, so the reconciler may repeat one after a crash.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  // Submits the whole gang without waiting for it to run. A known id is OK and starts nothing.
  virtual Status Start(const AttemptId& id, const node::Gang& gang) = 0;
  // A back end that cannot be asked gives an error, so that an outage never looks like lost work.
  virtual StatusOr<Observation> Observe(const AttemptId& id) = 0;
  // Asks the replicas to exit and kills them after `grace`, without waiting. A repeat never moves
  // the deadline. OK if the attempt has ended or is unknown.
  virtual Status Stop(const AttemptId& id, Nanos grace) = 0;
  // Frees what an attempt left. OK if it is unknown; FAILED_PRECONDITION until none of it is left.
  virtual Status Remove(const AttemptId& id) = 0;
};

}  // namespace shunter::executor
