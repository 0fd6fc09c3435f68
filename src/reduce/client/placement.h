#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace shunter::reduce {

// Which ranks share a machine. Machines are numbered in the order of their lowest ranks, and that
// rank is the machine's leader: the only one whose tensors cross the network.
class Placement {
 public:
  // Ranks with the same `hosts` are on one machine.
  Placement(std::span<const std::string> hosts, uint32_t own_rank);

  uint32_t Machines() const { return static_cast<uint32_t>(machines_.size()); }
  const std::vector<uint32_t>& RanksOn(uint32_t machine) const { return machines_[machine]; }
  uint32_t LeaderOf(uint32_t machine) const { return machines_[machine].front(); }
  bool AnyShareAMachine() const { return machines_.size() < by_machine_.size(); }
  // All ranks, a machine after another.
  const std::vector<uint32_t>& RanksByMachine() const { return by_machine_; }
  // How many ranks the machines before this one have. `machine` may be Machines().
  uint32_t RanksBefore(uint32_t machine) const { return ranks_before_[machine]; }

  uint32_t OwnMachine() const { return own_machine_; }
  uint32_t LocalRank() const { return local_rank_; }
  uint32_t LocalRanks() const { return static_cast<uint32_t>(RanksOn(own_machine_).size()); }
  bool IsLeader() const { return local_rank_ == 0; }

 private:
  std::vector<std::vector<uint32_t>> machines_;
  std::vector<uint32_t> by_machine_;
  std::vector<uint32_t> ranks_before_ = {0};
  uint32_t own_machine_ = 0;
  uint32_t local_rank_ = 0;
};

}  // namespace shunter::reduce
