#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "node/attempt_spec.h"
#include "node/supervisor/replica_status.h"

namespace shunter::executor {

// What an engine says of an attempt. A replica's own status tells how its command did; this counts
// only for replicas that have none, or that may have been ended from outside.
struct EngineStatus {
  // Why it has not started, for its log.
  std::string news;
  // Why the engine cannot be asked about this attempt, for its log.
  std::string warning;
  // Every replica has a machine.
  bool placed = false;
  // The engine is done with these replicas, by name, or with them all.
  std::map<std::string, supervisor::Exit> ended;
  std::optional<supervisor::Exit> whole;
  // The attempt had been asked to stop, so `whole` tells nothing about the job.
  bool stopped = false;
  // The engine has sent, or may have sent, signals to end the attempt.
  bool signalled = false;
};

// A submission's way back to the job.
struct Submission {
  // An earlier one may have reached the engine.
  bool repeated = false;
  std::function<void(std::string_view)> inform;
  std::function<void(std::string_view)> warn;
  // The job was stopped, so a long wait may be given up.
  std::function<bool()> abandoned;
};

// Something that runs an agent for each replica of an attempt. Calls may take long, and come from
// several threads, but one at a time for any one attempt. UNAVAILABLE is an outage: nothing is
// concluded from it, and the call is made again.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // As it begins a sentence.
  virtual std::string Name() const = 0;
  // Whether this machine has what is needed to call it. It calls nothing.
  virtual Status CheckSetup() = 0;
  // Calls it, and says in a few words what it offers.
  virtual StatusOr<std::string> Describe() = 0;
  // Sets the engine's part of a spec. It calls nothing.
  virtual void Adapt(node::AttemptSpec& spec) const = 0;

  // RESOURCE_EXHAUSTED waits for other attempts to end. Any other error fails the job.
  virtual Status Submit(const node::AttemptSpec& spec, const Submission& submission) = 0;
  // One for each spec, at a cost in calls that does not depend on their number.
  virtual StatusOr<std::vector<EngineStatus>> Survey(
      std::span<const node::AttemptSpec* const> specs) = 0;
  virtual Nanos SurveyPause() const = 0;
  // Whether it ends a job by signalling each of its processes. The command can then get SIGTERM,
  // save its work and exit with 0 before its supervisor has heard anything.
  virtual bool SignalsCommands() const { return false; }
  // Kills and removes whatever it has of the attempt, which may be nothing. A call that fails is
  // repeated a few times.
  virtual Status Release(const node::AttemptSpec& spec) = 0;
  // No more calls will be made about the attempt. It calls nothing.
  virtual void Forget(const node::AttemptSpec& /*spec*/) {}

  // `callback` asks for a survey now. It must be set before any other call.
  void OnNews(std::function<void()> callback) { on_news_ = std::move(callback); }
  // Passes its calls and its news on to `owner`. It too must come before any other call.
  void ReportTo(Engine* owner) { owner_ = owner; }
  // Commands run and requests sent.
  int64_t Calls() const { return calls_; }

 protected:
  void CountCall() { ++owner_->calls_; }
  void Announce() const {
    if (owner_->on_news_) owner_->on_news_();
  }

 private:
  Engine* owner_ = this;
  std::atomic<int64_t> calls_ = 0;
  std::function<void()> on_news_;
};

inline supervisor::Exit Lost(std::string detail) {
  return {.cause = supervisor::Exit::Cause::kLost, .detail = std::move(detail)};
}
inline supervisor::Exit Preempted(std::string detail) {
  return {.cause = supervisor::Exit::Cause::kPreempted, .detail = std::move(detail)};
}
inline supervisor::Exit Refused(std::string detail) {
  return {.cause = supervisor::Exit::Cause::kRefused, .detail = std::move(detail)};
}

// For an attempt whose cluster or daemon cannot be asked, although the engine has no outage.
EngineStatus Unreachable(std::string_view reason);

// For a request that no node could meet, which is made smaller.
std::string CappingNotice(const node::Resources& asked, double cpus, int64_t memory_mib);

}  // namespace shunter::executor
