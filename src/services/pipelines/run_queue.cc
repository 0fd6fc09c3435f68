#include "services/pipelines/run_queue.h"

#include <algorithm>

#include "base/file.h"

namespace shunter::pipelines {

bool RunQueue::TakeTurn(const std::string& job_name) {
  const MutexLock lock(mutex_);
  std::deque<std::string>& line = lines_[ParentOf(job_name)];
  const auto place = static_cast<size_t>(std::ranges::find(line, job_name) - line.begin());
  if (place == line.size()) line.push_back(job_name);
  return place < max_runs_;
}

bool RunQueue::IsFull(const std::string& job_name) const {
  const MutexLock lock(mutex_);
  const auto line = lines_.find(ParentOf(job_name));
  return line != lines_.end() && line->second.size() >= max_runs_;
}

std::optional<std::string> RunQueue::Remove(const std::string& job_name) {
  const MutexLock lock(mutex_);
  std::deque<std::string>& line = lines_[ParentOf(job_name)];
  std::erase(line, job_name);
  if (line.size() >= max_runs_) return line[max_runs_ - 1];
  if (line.empty()) lines_.erase(ParentOf(job_name));
  return std::nullopt;
}

}  // namespace shunter::pipelines
