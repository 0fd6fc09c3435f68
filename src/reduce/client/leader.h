#pragma once

#include <optional>

#include "reduce/client/exchanges.h"
#include "reduce/client/rebalancer.h"

namespace shunter::reduce {

// A machine's part in the collectives between machines. It must outlive the mesh's Stop().
class Leader {
 public:
  explicit Leader(Mesh& mesh);

  // Waits for every leader. With `known` nothing is measured.
  Network Connect(const std::optional<Network>& known);
  // From now on, if there are reducers, the plan follows them.
  void KeepBalanced(const Network& network, Rebalancer::OnChange on_change);

  // In the same order on every machine.
  void Start(const Transfer& transfer);

  // Before it leaves the mesh: waits until no machine needs anything more from this one.
  void Finish();
  // After it has left.
  void Stop();

 private:
  Mesh& mesh_;
  Agreement agreement_;
  Router router_;
  Exchanges exchanges_;
  Surveyor surveyor_;
  // Up to this many bytes go whole to every machine: one hop instead of two.
  std::optional<uint64_t> direct_limit_;
  // Only with reducers.
  std::optional<Rebalancer> rebalancer_;
};

}  // namespace shunter::reduce
