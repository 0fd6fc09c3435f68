// NCCL's own model of costs often prefers a ring to CollNet, which would leave the reducers idle.
// It looks for a tuner in the network plugin when the user has given none. All ranks must choose
// alike, so nothing here depends on the machine.

#include <algorithm>
#include <span>

#include "reduce/library/nccl_device.h"

namespace shunter::reduce::nccl {
namespace {

struct Communicator {
  size_t nodes = 0;
  bool has_reported = false;
};

class Costs {
 public:
  Costs(float* table, int algorithms, int protocols)
      : table_(table, static_cast<size_t>(algorithms) * protocols), protocols_(protocols) {}

  bool CanRun(int algorithm) const {
    return std::ranges::any_of(Of(algorithm), [](float cost) { return cost >= 0; });
  }
  void Forbid(int algorithm) { std::ranges::fill(Of(algorithm), -1.0F); }
  void Prefer(int algorithm) {
    for (float& cost : Of(algorithm)) {
      if (cost > 0) cost *= 1e-6F;
    }
  }

 private:
  std::span<float> Of(size_t algorithm) const {
    return table_.subspan(algorithm * protocols_, protocols_);
  }

  std::span<float> table_;
  size_t protocols_;
};

Result InitTuner(size_t, size_t nodes, Logger, void** context) {
  return Guarded([&] {
    *context = new Communicator{.nodes = nodes};
    Record(nodes > 1 ? finding::kSeveralNodes : finding::kOneNode);
  });
}

void TuneAllReduce(Communicator& communicator, Costs costs) {
  if (costs.CanRun(kCollNetDirect)) {
    // Before 2.30.7, the chain can start at a GPU that has no CollNet connection. Direct cannot.
    costs.Forbid(kCollNetChain);
    costs.Prefer(kCollNetDirect);
  } else if (costs.CanRun(kCollNetChain)) {
    costs.Prefer(kCollNetChain);
  } else if (communicator.nodes > 1 && !std::exchange(communicator.has_reported, true)) {
    Record(finding::kBypassed);
  }
}

// Through the reducers these take two hops and put the whole tensor on each link, where a ring
// takes n-1 hops and (n-1)/n of it. So they gain only when small and on many nodes, which NCCL's
// own costs show. Up to three nodes they never do.
void TuneGatherOrScatter(const Communicator& communicator, Costs costs) {
  if (communicator.nodes <= 3 && costs.CanRun(kRing)) costs.Forbid(kCollNetDirect);
}

template <typename... More>
Result Choose(void* context, int collective, size_t, int, float* table, int algorithms,
              int protocols, More..., int*) {
  if (algorithms <= kCollNetChain) return Result::kSuccess;
  return Guarded([&] {
    auto& communicator = *static_cast<Communicator*>(context);
    const Costs costs(table, algorithms, protocols);
    if (collective == kAllReduce) TuneAllReduce(communicator, costs);
    if (collective == kAllGather || collective == kReduceScatter)
      TuneGatherOrScatter(communicator, costs);
  });
}

}  // namespace
}  // namespace shunter::reduce::nccl

namespace nccl = shunter::reduce::nccl;

const nccl::Tuner<> ncclTunerPlugin_v3 = {.name = nccl::kPluginName,
                                          .init = nccl::InitTuner,
                                          .choose = nccl::Choose<>,
                                          .destroy = nccl::Close<nccl::Communicator>};
const nccl::Tuner<int> ncclTunerPlugin_v4 = {.name = nccl::kPluginName,
                                             .init = nccl::InitTuner,
                                             .choose = nccl::Choose<int>,
                                             .destroy = nccl::Close<nccl::Communicator>};
