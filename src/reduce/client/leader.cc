#include "reduce/client/leader.h"

namespace shunter::reduce {
namespace {

// Past this, sending to every machine costs more messages than its one hop saves.
constexpr uint32_t kMaxDirectMachines = 16;

}  // namespace

Leader::Leader(Mesh& mesh)
    : mesh_(mesh),
      agreement_(mesh),
      router_(mesh),
      exchanges_(mesh, Purpose::kExchange),
      surveyor_(mesh, router_, agreement_) {}

Network Leader::Connect(const std::optional<Network>& known) {
  mesh_.Watch(router_);
  agreement_.Connect();
  mesh_.Watch(agreement_);
  Network network = known.value_or(Network(1 + mesh_.Setup().reducers.size()));
  std::set<size_t> subjects;
  for (size_t subject = 0; subject < network.size(); ++subject) subjects.insert(subject);
  if (!known) surveyor_.Measure(subjects, network);
  router_.Resume(surveyor_.PlanFor(network));

  const Capacity& workers = network[kWorkers];
  const uint32_t others = mesh_.Where().Machines() - 1;
  exchanges_.Connect(workers.lanes, Window::Planned(workers.bandwidth / others / workers.lanes,
                                                    workers.round_trip));
  mesh_.Watch(exchanges_);
  // A hop costs some 50 microseconds.
  if (others < kMaxDirectMachines)
    direct_limit_ = BytesIn(50 * kMicrosecond, workers.bandwidth, 16U << 10U, 256U << 10U) / others;
  return network;
}

void Leader::KeepBalanced(const Network& network, Rebalancer::OnChange on_change) {
  if (network.size() > 1)
    rebalancer_.emplace(mesh_, router_, agreement_, surveyor_, network, std::move(on_change));
}

void Leader::Start(const Transfer& transfer) {
  if (transfer.request->Asked().collective != Collective::kAllreduce ||
      transfer.bytes <= direct_limit_) {
    exchanges_.Start(transfer);
  } else {
    router_.Start(transfer);
  }
}

void Leader::Finish() {
  if (rebalancer_) rebalancer_->Finish(mesh_.Setup().silence);
  mesh_.Flush(SteadyNanos() + mesh_.Setup().silence);
}

void Leader::Stop() {
  if (rebalancer_) rebalancer_->Stop();
}

}  // namespace shunter::reduce
