#include "services/scheduler/gpu_timeline.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <tuple>
#include <unordered_map>

namespace shunter::scheduler {
namespace {

// Any job that has an end ends before this, and one that has none does not.
constexpr Nanos kSomeDay = kNever - 1;

// The host for `wanted` GPUs, if any has them.
std::optional<size_t> BestHost(int wanted, const std::vector<int>& counts,
                               const std::vector<int>& soon) {
  const auto rank = [&](size_t host) {
    return std::pair(-std::clamp(soon[host], 0, wanted), counts[host]);
  };
  std::optional<size_t> best;
  for (size_t host = 0; host < counts.size(); ++host) {
    if (counts[host] >= wanted && (!best || rank(host) < rank(*best))) best = host;
  }
  return best;
}

}  // namespace

GpuTimeline::GpuTimeline(const Capacity* capacity, const std::map<std::string, Running>& running,
                         Nanos now)
    : capacity_(capacity) {
  std::unordered_map<std::string_view, const RunningJob*> holders;
  for (const RunningJob& job : running) {
    for (const std::string& id : job.second.gpus) holders[id] = &job;
  }
  for (size_t host = 0; host < capacity->hosts.size(); ++host) {
    for (const std::string& id : capacity->hosts[host].gpus) {
      const auto found = holders.find(id);
      const RunningJob* holder = found == holders.end() ? nullptr : found->second;
      Gpu gpu{.id = &id, .host = host, .free_from = now};
      if (holder == nullptr || holder->second.request->is_spot) {
        gpu.spot = holder;
        open_.push_back(gpus_.size());
      } else {
        gpu.free_from = std::max(holder->second.end, now + 1);
      }
      all_.push_back(gpus_.size());
      gpus_.push_back(gpu);
    }
  }
}

bool GpuTimeline::Suits(const Demand& demand, const Gpu& gpu) const {
  const Host& host = capacity_->hosts[gpu.host];
  return (demand.group.empty() || host.name.empty() || host.group == demand.group) &&
         (demand.among.empty() || std::ranges::find(demand.among, *gpu.id) != demand.among.end());
}

template <typename Test>
GpuTimeline::Choice GpuTimeline::Select(const Choice& from, const Demand& demand,
                                        const Test& test) const {
  Choice selected;
  for (const size_t index : from) {
    if (!test(gpus_[index]) || !Suits(demand, gpus_[index])) continue;
    if (selected.empty()) selected.reserve(from.size());
    selected.push_back(index);
  }
  return selected;
}

std::vector<int> GpuTimeline::CountByHost(const Choice& gpus) const {
  std::vector<int> counts(capacity_->hosts.size());
  for (const size_t index : gpus) ++counts[gpus_[index].host];
  return counts;
}

std::optional<std::vector<GpuTimeline::Part>> GpuTimeline::Spread(const Demand& demand,
                                                                  std::vector<int> counts,
                                                                  std::vector<int> soon) {
  // One host's links are the fastest.
  if (const auto host = BestHost(demand.gpus, counts, soon))
    return std::vector<Part>{{.host = *host, .gpus = demand.gpus}};
  if (demand.gpus_by_rank.size() < 2) return std::nullopt;
  std::vector<size_t> ranks(demand.gpus_by_rank.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, std::greater(),
                           [&](size_t rank) { return demand.gpus_by_rank[rank]; });
  std::vector<Part> parts(ranks.size());
  for (const size_t rank : ranks) {
    const int wanted = demand.gpus_by_rank[rank];
    const std::optional<size_t> host = BestHost(wanted, counts, soon);
    if (!host) return std::nullopt;
    counts[*host] -= wanted;
    soon[*host] -= wanted;
    parts[rank] = {.host = *host, .gpus = wanted};
  }
  return parts;
}

std::optional<GpuTimeline::Choice> GpuTimeline::Choose(const Demand& demand,
                                                       const Choice& candidates,
                                                       const Choice& soon) const {
  if (demand.gpus == 0) return Choice();
  if (capacity_->IsOwnMachine()) {
    const auto there_are =
        std::ssize(demand.among.empty() ? capacity_->hosts[0].gpus : demand.among);
    const auto count = std::min<int64_t>(demand.gpus, there_are);
    if (std::ssize(candidates) < count) return std::nullopt;
    Choice choice(candidates.begin(), candidates.begin() + count);
    std::ranges::sort(choice);
    return choice;
  }
  if (std::ssize(candidates) < demand.gpus) return std::nullopt;
  const auto parts = Spread(demand, CountByHost(candidates), CountByHost(soon));
  if (!parts) return std::nullopt;
  Choice choice;
  std::vector<size_t> next(capacity_->hosts.size());
  for (const auto& [host, count] : *parts) {
    for (int taken = 0; taken < count; ++next[host]) {
      if (gpus_[candidates[next[host]]].host != host) continue;
      choice.push_back(candidates[next[host]]);
      ++taken;
    }
    std::sort(choice.end() - count, choice.end());
  }
  return choice;
}

bool GpuTimeline::CouldEverHold(const Demand& demand) const {
  if (capacity_->IsOwnMachine()) return true;
  bool has_host = false;
  const int largest = demand.gpus == 0 ? 0 : std::ranges::max(demand.gpus_by_rank);
  for (const Host& host : capacity_->hosts) {
    if (!demand.group.empty() && host.group != demand.group) continue;
    if (demand.among.empty() && std::ssize(host.gpus) >= demand.gpus) return true;
    has_host |= std::ssize(host.gpus) >= largest;
  }
  return has_host &&
         Choose(demand, Select(all_, demand, [](const Gpu&) { return true; }), {}).has_value();
}

std::optional<GpuTimeline::Choice> GpuTimeline::FindUntil(const Demand& demand, Nanos end) const {
  if (demand.gpus == 0) return Choice();
  Choice usable = Select(open_, demand, [&](const Gpu& gpu) { return end <= gpu.open_until; });
  if (!Choose(demand, usable, {})) return std::nullopt;
  // The spot job that has run least loses least. Short gaps are filled before long ones.
  std::ranges::stable_sort(usable, {}, [&](size_t index) {
    const Gpu& gpu = gpus_[index];
    if (gpu.spot == nullptr) return std::tuple(0, gpu.open_until);
    return std::tuple(gpu.spot->second.is_leaving ? 1 : 2, -gpu.spot->second.since);
  });
  const Choice idle = Select(usable, demand, [](const Gpu& gpu) { return gpu.spot == nullptr; });
  if (auto choice = Choose(demand, idle, {})) return choice;
  const Choice freed = Select(usable, demand, [](const Gpu& gpu) {
    return gpu.spot == nullptr || gpu.spot->second.is_leaving;
  });
  if (auto choice = Choose(demand, freed, idle)) return choice;
  if (auto choice = Choose(demand, usable, freed)) return choice;
  return Choose(demand, usable, {});
}

std::optional<GpuTimeline::Choice> GpuTimeline::FindIdle(const Demand& demand) const {
  Choice idle = Select(open_, demand, [](const Gpu& gpu) { return gpu.spot == nullptr; });
  if (!Choose(demand, idle, {})) return std::nullopt;
  std::ranges::stable_sort(idle, std::greater(),
                           [&](size_t index) { return gpus_[index].open_until; });
  return Choose(demand, idle, {});
}

void GpuTimeline::Take(const Choice& choice, Nanos end) {
  for (const size_t index : choice) {
    gpus_[index].free_from = std::max(gpus_[index].free_from, end);
    std::erase(open_, index);
  }
}

Strings GpuTimeline::IdsOf(const Choice& choice) const {
  Strings ids;
  for (const size_t index : choice) ids.push_back(*gpus_[index].id);
  return ids;
}

std::vector<const GpuTimeline::RunningJob*> GpuTimeline::SpotJobsOn(const Choice& choice) const {
  std::vector<const RunningJob*> jobs;
  for (const size_t index : choice) {
    if (gpus_[index].spot != nullptr) jobs.push_back(gpus_[index].spot);
  }
  return jobs;
}

Nanos GpuTimeline::Reserve(const Demand& demand, Nanos not_before, Nanos length) {
  if (demand.gpus == 0) return not_before;
  Choice suitable = Select(all_, demand, [](const Gpu&) { return true; });
  const auto free_from = [&](size_t index) { return gpus_[index].free_from; };
  std::ranges::stable_sort(suitable, {}, free_from);
  // Those that are freed last come first, which leaves the others to jobs that can start sooner.
  const auto free_by = [&](Nanos time) {
    const auto end = std::ranges::upper_bound(suitable, time, {}, free_from);
    return Choice(std::make_reverse_iterator(end), suitable.rend());
  };
  const auto last_needed = std::ranges::partition_point(
      suitable, [&](size_t index) { return !Choose(demand, free_by(free_from(index)), {}); });
  const Nanos start =
      last_needed == suitable.end() ? not_before : std::max(not_before, free_from(*last_needed));
  // With no known start it gathers GPUs as they are freed, or small jobs could pass it for ever.
  const std::optional<Choice> choice = start == kNever ? Choose(demand, suitable, free_by(kSomeDay))
                                                       : Choose(demand, free_by(start), {});
  for (const size_t index : choice ? *choice : suitable) {
    Gpu& gpu = gpus_[index];
    gpu.open_until = std::min({gpu.open_until, start, kSomeDay});
    gpu.free_from = EndOf(start, length);
  }
  return start;
}

}  // namespace shunter::scheduler
