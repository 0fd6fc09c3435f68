#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What becomes of the all-reduces under way when a group changes its plan. A sum replaces its
// input, so one that reached some machines cannot be made again: they must hand it to the others.
namespace shunter::reduce {

// Of positions, as in a shard's header.
struct Interval {
  uint64_t from = 0;
  uint64_t to = 0;

  uint64_t Size() const { return to - from; }
  bool operator==(const Interval&) const = default;
};

// Where a machine stands.
struct Progress {
  // It has not been given the tensors from here on.
  uint64_t started = 0;
  // The sums that it lacks before that, in order.
  std::vector<Interval> missing;

  std::string Bytes() const;
  // Throws unless the intervals are in order, on whole units, and before `started`.
  static Progress From(std::string_view bytes);
};

// For each machine, the sums that it has and another lacks, in order. Each goes to its first
// holder.
std::vector<std::vector<Interval>> Handovers(std::span<const Progress> machines);

// Sums that one machine has, by position.
class HeldSums {
 public:
  void Add(uint64_t position, std::string sums);
  // Throws unless `sums` are as long as the intervals together.
  void Add(std::span<const Interval> intervals, std::string_view sums);
  // Throws unless it has them all.
  std::string Read(std::span<const Interval> intervals) const;
  // Those that overlap `interval`, cut to it, in order.
  std::vector<std::pair<uint64_t, std::string_view>> Within(Interval interval) const;

 private:
  std::map<uint64_t, std::string> runs_;
};

}  // namespace shunter::reduce
