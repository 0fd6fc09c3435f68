#include "services/pipelines/run_queue.h"

#include <algorithm>

#include "base/file.h"

namespace shunter::pipelines {

void RunQueue::Add(const std::string& job_name) {
  const MutexLock lock(mutex_);
  std::deque<std::string>& line = lines_[ParentOf(job_name)];
  if (std::ranges::count(line, job_name) == 0) line.push_back(job_name);
}

bool RunQueue::IsFull(const std::string& job_name) const {
  const MutexLock lock(mutex_);
  const auto line = lines_.find(ParentOf(job_name));
  return line != lines_.end() && line->second.size() >= max_runs_;
}

bool RunQueue::HasTurn(const std::string& job_name) const {
  const MutexLock lock(mutex_);
  const auto found = lines_.find(ParentOf(job_name));
  if (found == lines_.end()) return false;
  const std::deque<std::string>& line = found->second;
  const auto place = std::ranges::find(line, job_name);
  return place != line.end() && static_cast<size_t>(place - line.begin()) < max_runs_;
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
