#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reduce/client/link.h"
#include "reduce/client/mesh.h"
#include "reduce/client/plan.h"

namespace shunter::reduce {

// A leader's links. It divides each all-reduce among them, by a plan that can change under way.
class Router : public Carrier {
 public:
  // One link, as it is now.
  struct Reading {
    size_t target = 0;
    // In bytes a second; 0 if the plan does not use it.
    double planned_rate = 0;
    Nanos round_trip = 0;
    uint64_t bytes_moved = 0;
    // Of its oldest shard, if it has one.
    std::optional<uint64_t> position;
    bool broken = false;
    Nanos flow_time = 0;
    uint64_t flow_bytes = 0;
  };

  // It starts out paused.
  explicit Router(Mesh& mesh) : mesh_(mesh) {}

  // In the same order on every machine.
  void Start(const Transfer& transfer);
  // The position after all that has been started.
  uint64_t Started() const;
  std::vector<Reading> Read() const;

  void Look(Traffic& traffic) const override;
  void Abort(const std::string& reason) override;

  // The rest changes the plan: from one thread, and with the same calls on every machine.

  // Stops all links, and adds their latest sums to `held`. Later transfers wait for Resume().
  Progress Pause(HeldSums& held);
  // Completes the paused transfers with those of `sums` that they lack.
  void Fill(const HeldSums& sums);
  // Ends all lanes, and fails the probes on them.
  void CloseLinks();
  // Returns the link's number, and opens it if it is new. Throws if that fails.
  size_t LinkTo(size_t target, uint32_t lane);
  Nanos RoundTripOf(size_t link) const;
  // A float32 sum that only measures the links.
  std::shared_ptr<Request> Probe(const Plan& plan, std::span<std::byte> buffer);
  // `rate` is in bytes a second.
  void Expect(size_t link, double rate, Nanos round_trip);
  void Resume(Plan plan);

 private:
  struct Opened {
    size_t target = 0;
    uint32_t lane = 0;
    Nanos round_trip = 0;
    double planned_rate = 0;
    Loop* loop = nullptr;
    std::unique_ptr<Link> link;
  };

  void Send(const Plan& plan, const Shard& whole) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Queue(std::vector<Shard> shards) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mesh& mesh_;
  Crowding crowding_;
  uint32_t epoch_ = 0;
  // It also keeps transfers in one order on all links.
  mutable Mutex mutex_;
  std::vector<Opened> links_ ABSL_GUARDED_BY(mutex_);
  // Absent while it is paused.
  std::optional<Plan> plan_ ABSL_GUARDED_BY(mutex_);
  // What waits for the next plan, in order.
  std::vector<Shard> waiting_ ABSL_GUARDED_BY(mutex_);
  uint64_t started_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<std::string> failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::reduce
