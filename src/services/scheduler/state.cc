#include "services/scheduler/state.h"

#include <cmath>

namespace shunter::scheduler {
namespace {

// How much of what was used at `then` still counts.
double WeightOf(Nanos then, Nanos now) {
  return std::exp2(static_cast<double>(std::min<Nanos>(then - now, 0)) / State::kHalfLife);
}

double PartOf(int64_t amount, int64_t total) {
  return total == 0 ? 0 : static_cast<double>(std::min(amount, total)) / static_cast<double>(total);
}

}  // namespace

void State::Start(const std::string& id, Strings gpus, Nanos now) {
  const Waiting& job = *waiting.Find(id);
  const std::string& member = job.request->member;
  if (waiting.ByMember().at(member).Oldest() == &job) accounts[member].served = now;
  running[id] = {.request = job.request,
                 .gpus = std::move(gpus),
                 .since = now,
                 .end = EndOf(now, job.request->length)};
  waiting.Remove(id);
}

void State::Remove(const std::string& id, Nanos now) {
  if (const auto job = running.find(id); job != running.end()) {
    Settle(job->second.request->member, now);
    running.erase(job);
  } else {
    waiting.Remove(id);
  }
}

const Account& State::Settle(const std::string& member, Nanos now) {
  const double usage = StandingsOf(*this, now)[member].usage;
  Account& account = accounts[member];
  account.usage = usage;
  account.as_of = now;
  return account;
}

Scale::Scale(const Capacity& capacity)
    : replicas_(capacity.replicas), memory_mib_(capacity.memory_mib) {
  for (const Host& host : capacity.hosts) gpus_ += static_cast<int>(host.gpus.size());
  if (capacity.IsOwnMachine() && gpus_ > 0) most_gpus_ = gpus_;
}

double Scale::ShareOf(const Demand& demand) const {
  return std::max({PartOf(demand.gpus, gpus_), PartOf(demand.replicas, replicas_),
                   PartOf(demand.memory_mib, memory_mib_)});
}

std::map<std::string, Standing> StandingsOf(const State& state, Nanos now) {
  const Scale scale(state.capacity);
  std::map<std::string, Standing> standings;
  for (const auto& [member, account] : state.accounts)
    standings[member].usage = account.usage * WeightOf(account.as_of, now);
  for (const auto& [id, job] : state.running) {
    const Request& request = *job.request;
    Standing& standing = standings[request.member];
    const double share = scale.ShareOf(request.demand);
    if (request.is_spot) {
      standing.spot_share += share;
      continue;
    }
    const auto account = state.accounts.find(request.member);
    const Nanos counted = account == state.accounts.end() ? 0 : account->second.as_of;
    standing.gpus += job.gpus.empty() ? scale.GpusOf(request.demand) : std::ssize(job.gpus);
    standing.share += share;
    standing.usage += share * (1 - WeightOf(std::max(counted, job.since), now));
  }
  return standings;
}

}  // namespace shunter::scheduler
