#include "reduce/client/recovery.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "reduce/error.h"
#include "reduce/wire.h"

namespace shunter::reduce {

std::string Progress::Bytes() const {
  std::string bytes(BytesOf(started));
  for (const Interval& interval : missing) bytes += BytesOf(interval);
  return bytes;
}

Progress Progress::From(std::string_view bytes) {
  Progress progress;
  bool sound = bytes.size() % sizeof(Interval) == sizeof started;
  if (sound) std::memcpy(&progress.started, bytes.data(), sizeof started);
  uint64_t end = 0;
  for (size_t at = sizeof started; sound && at < bytes.size(); at += sizeof(Interval)) {
    Interval& next = progress.missing.emplace_back();
    std::memcpy(&next, bytes.data() + at, sizeof next);
    sound = end <= next.from && next.from < next.to && (next.from | next.to) % kUnit == 0;
    end = next.to;
  }
  if (!sound || end > progress.started || progress.started % kUnit != 0)
    throw Failed("A machine's account of the sums that it lacks is damaged.");
  return progress;
}

std::vector<std::vector<Interval>> Handovers(std::span<const Progress> machines) {
  // At each of these positions a machine begins or ceases to have the sums.
  std::multimap<uint64_t, size_t> changes;
  std::set<size_t> holders;
  for (size_t machine = 0; machine < machines.size(); ++machine) {
    holders.insert(machine);
    changes.emplace(machines[machine].started, machine);
    for (const Interval& interval : machines[machine].missing) {
      changes.emplace(interval.from, machine);
      changes.emplace(interval.to, machine);
    }
  }
  std::vector<std::vector<Interval>> handovers(machines.size());
  uint64_t from = 0;
  for (const auto& [to, machine] : changes) {
    if (from < to && !holders.empty() && holders.size() < machines.size())
      handovers[*holders.begin()].push_back({.from = from, .to = to});
    if (holders.erase(machine) == 0) holders.insert(machine);
    from = to;
  }
  return handovers;
}

void HeldSums::Add(uint64_t position, std::string sums) {
  if (!sums.empty()) runs_.emplace(position, std::move(sums));
}

void HeldSums::Add(std::span<const Interval> intervals, std::string_view sums) {
  for (const Interval& interval : intervals) {
    if (sums.size() < interval.Size()) throw Failed("A machine handed over too few sums.");
    Add(interval.from, std::string(sums.substr(0, interval.Size())));
    sums.remove_prefix(interval.Size());
  }
}

std::string HeldSums::Read(std::span<const Interval> intervals) const {
  std::string sums;
  for (const Interval& interval : intervals) {
    const size_t before = sums.size();
    for (const auto& [position, run] : Within(interval)) sums += run;
    if (sums.size() - before != interval.Size())
      throw Failed("A machine lacks sums that are no longer held anywhere.");
  }
  return sums;
}

std::vector<std::pair<uint64_t, std::string_view>> HeldSums::Within(Interval interval) const {
  std::vector<std::pair<uint64_t, std::string_view>> found;
  auto run = runs_.upper_bound(interval.from);
  if (run != runs_.begin()) --run;
  for (; run != runs_.end() && run->first < interval.to; ++run) {
    const uint64_t from = std::max(run->first, interval.from);
    const uint64_t to = std::min(run->first + run->second.size(), interval.to);
    if (from < to)
      found.emplace_back(from, std::string_view(run->second).substr(from - run->first, to - from));
  }
  return found;
}

}  // namespace shunter::reduce
