#include "reduce/client/exchanges.h"

#include <algorithm>

namespace shunter::reduce {
namespace {

// Less is not worth waking another thread for.
constexpr uint64_t kLeastStripe = uint64_t{64} << 10U;

template <typename Byte>
std::vector<std::span<Byte>> BlocksByMachine(Byte* tensor, uint64_t bytes, const Placement& where) {
  std::vector<std::span<Byte>> blocks;
  blocks.reserve(where.Machines());
  for (uint32_t machine = 0; machine < where.Machines(); ++machine) {
    blocks.emplace_back(tensor + where.RanksBefore(machine) * bytes,
                        where.RanksOn(machine).size() * bytes);
  }
  return blocks;
}

Swap SwapFor(const Transfer& transfer, const Placement& where) {
  const Collective collective = transfer.request->Asked().collective;
  const uint64_t own_bytes =
      transfer.bytes * (collective == Collective::kAllreduce ? 1 : where.LocalRanks());
  Swap swap{.request = transfer.request,
            .outgoing = std::vector(where.Machines(), std::span(transfer.input, own_bytes)),
            .incoming = {{transfer.output, own_bytes}}};
  if (collective == Collective::kReduceScatter)
    swap.outgoing = BlocksByMachine(transfer.input, transfer.bytes, where);
  if (collective == Collective::kAllgather)
    swap.incoming = BlocksByMachine(transfer.output, transfer.bytes, where);
  return swap;
}

template <typename Byte>
void CutToStripe(std::vector<std::span<Byte>>& blocks, size_t stripe, size_t stripes) {
  for (std::span<Byte>& block : blocks) {
    const auto edge = [&](size_t i) {
      return std::min(block.size(), i * Padded(block.size() / stripes + 1));
    };
    block = block.first(edge(stripe + 1)).subspan(edge(stripe));
  }
}

}  // namespace

void Exchanges::Connect(uint32_t stripes, const Window& window) {
  for (uint32_t stripe = 0; stripe < stripes; ++stripe) {
    std::vector<Fd> connections = mesh_.ConnectMachines(purpose_, stripe);
    Loop& loop = mesh_.LoopFor(stripe);
    loop.Call([&] {
      const MutexLock lock(mutex_);
      stripes_.push_back(std::make_unique<Exchange>(loop, std::move(connections),
                                                    mesh_.Where().OwnMachine(), window));
    });
  }
}

void Exchanges::Start(const Transfer& transfer) {
  const Swap whole = SwapFor(transfer, mesh_.Where());
  MutexLock lock(mutex_);
  const size_t stripes = std::clamp<size_t>(transfer.bytes / kLeastStripe, 1, stripes_.size());
  lock.Unlock();
  for (size_t stripe = 0; stripe < stripes; ++stripe) {
    Swap swap = whole;
    CutToStripe(swap.outgoing, stripe, stripes);
    CutToStripe(swap.incoming, stripe, stripes);
    StartOn(stripe, std::move(swap));
  }
}

void Exchanges::StartOn(size_t stripe, Swap swap) {
  const MutexLock lock(mutex_);
  swap.request->Hold();
  if (failure_) return swap.request->Fail(*failure_);
  mesh_.LoopFor(stripe).Post(
      [exchange = stripes_[stripe].get(), posted = std::move(swap)]() mutable {
        exchange->Add(std::move(posted));
      });
}

void Exchanges::Look(Traffic& traffic) const {
  const MutexLock lock(mutex_);
  for (const auto& exchange : stripes_) {
    for (uint32_t machine = 0; machine < mesh_.Where().Machines(); ++machine)
      exchange->Look(machine).AddTo(traffic, mesh_.NameOf(machine));
  }
}

void Exchanges::Abort(const std::string& reason) {
  const MutexLock lock(mutex_);
  if (failure_) return;
  failure_ = reason;
  for (size_t stripe = 0; stripe < stripes_.size(); ++stripe)
    mesh_.LoopFor(stripe).Post(
        [exchange = stripes_[stripe].get(), reason] { exchange->Abort(reason); });
}

}  // namespace shunter::reduce
