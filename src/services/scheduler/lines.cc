#include "services/scheduler/lines.h"

namespace shunter::scheduler {

// Only the first job of each priority can be the oldest.
const Waiting* Lines::Line::Oldest() const {
  const Waiting* oldest = nullptr;
  for (auto first = standard.begin(); first != standard.end();) {
    if (oldest == nullptr || ByAge()(*first, oldest)) oldest = *first;
    const Waiting last{.request = (*first)->request, .since = kNever};
    first = standard.upper_bound(&last);
  }
  return oldest;
}

bool Lines::Add(Waiting job) {
  const auto [entry, is_new] = jobs_.try_emplace(job.id);
  if (!is_new) return false;
  entry->second = std::move(job);
  const Request& request = *entry->second.request;
  Line& line = lines_[request.member];
  Order& order = request.is_spot ? line.spot : line.standard;
  order.insert(order.end(), &entry->second);
  if (request.demand.gpus == 0) ++without_gpus_;
  return true;
}

void Lines::Remove(const std::string& id) {
  const auto entry = jobs_.find(id);
  if (entry == jobs_.end()) return;
  const Request& request = *entry->second.request;
  Line& line = lines_.at(request.member);
  (request.is_spot ? line.spot : line.standard).erase(&entry->second);
  if (line.standard.empty() && line.spot.empty()) lines_.erase(request.member);
  if (request.demand.gpus == 0) --without_gpus_;
  jobs_.erase(entry);
}

const Waiting* Lines::Find(const std::string& id) const {
  const auto entry = jobs_.find(id);
  return entry == jobs_.end() ? nullptr : &entry->second;
}

}  // namespace shunter::scheduler
