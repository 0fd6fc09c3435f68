#include "reduce/client/placement.h"

#include <map>
#include <string_view>

namespace shunter::reduce {

Placement::Placement(std::span<const std::string> hosts, uint32_t own_rank) {
  std::map<std::string_view, uint32_t> numbers;
  for (uint32_t rank = 0; rank < hosts.size(); ++rank) {
    const uint32_t machine = numbers.emplace(hosts[rank], Machines()).first->second;
    if (machine == Machines()) machines_.emplace_back();
    if (rank == own_rank) {
      own_machine_ = machine;
      local_rank_ = static_cast<uint32_t>(machines_[machine].size());
    }
    machines_[machine].push_back(rank);
  }
  for (const std::vector<uint32_t>& ranks : machines_) {
    by_machine_.insert(by_machine_.end(), ranks.begin(), ranks.end());
    ranks_before_.push_back(static_cast<uint32_t>(by_machine_.size()));
  }
}

}  // namespace shunter::reduce
