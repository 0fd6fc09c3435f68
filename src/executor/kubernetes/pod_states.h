#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "executor/engine/engine.h"

// What an attempt's Jobs, pods and events say of it.
namespace shunter::executor {

// What is kept of each object. All have "attempt", and the first two "first".
Json DigestJob(const Json& job);
Json DigestPod(const Json& pod);
Json DigestEvent(const Json& event);

// These take what DigestPod() kept. The first is the pod's place in the gang.
size_t ReplicaIndexOf(const Json& pod);
bool FailsToPull(const Json& pod);

struct AttemptObjects {
  std::vector<Json> jobs;
  std::vector<Json> pods;
  std::vector<Json> warnings;
  // The events that have "failed_pulls".
  std::vector<Json> failed_pulls;
};

// Judges one attempt, look after look: some states are faults only when they last.
class PodJudge {
 public:
  explicit PodJudge(Nanos start_deadline) : start_deadline_(start_deadline) {}

  // `objects` has a Job for each group. `arrived` are the replicas whose agents have come, sorted.
  EngineStatus Look(const node::AttemptSpec& spec, const AttemptObjects& objects,
                    const Strings& arrived, Nanos now);

 private:
  // For how long `state` has been seen at every look.
  Nanos Lasting(const std::string& state, Nanos now);
  std::optional<supervisor::Exit> JudgePod(const node::Replica& replica, const Json& pod,
                                           const AttemptObjects& objects, bool arrived, Nanos now);
  // Whether the error that the pod waits with has lasted too long to be a passing one.
  bool HasGivenUp(const node::Replica& replica, const Json& pod, const AttemptObjects& objects,
                  Nanos now);
  // The end of an attempt whose pods have waited too long for nodes.
  std::optional<supervisor::Exit> JudgePlacement(const node::AttemptSpec& spec,
                                                 const AttemptObjects& objects, size_t placed,
                                                 Nanos now);

  Nanos start_deadline_;
  std::map<std::string, Nanos> since_;
  std::map<std::string, Nanos> still_;
};

}  // namespace shunter::executor
