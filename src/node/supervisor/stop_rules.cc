#include "node/supervisor/stop_rules.h"

#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/file.h"
#include "node/supervisor/replica_status.h"

namespace shunter::supervisor {
namespace {

ReplicaStatus StatusIn(const std::string& file) {
  return ReadStatus(file).value_or(ReplicaStatus());
}

bool HasEnded(const std::string& file) {
  return StatusIn(file).phase == ReplicaStatus::Phase::kEnded;
}

}  // namespace

StopRules::StopRules(const ReplicaPlan* plan, Nanos start_time)
    : plan_(plan),
      deadline_(
          std::min(plan->deadline, plan->timeout == kNever ? kNever : start_time + plan->timeout)),
      next_look_(plan->primary_status_file.empty() ? kNever : start_time + kSecond) {}

StopRules::Finding StopRules::Look(Nanos now) {
  if (now >= deadline_) return Finding::kTimedOut;
  next_look_ = now + kSecond;
  if (!PrimaryHasSucceeded()) return Finding::kNothing;
  if (!plan_->served_status_files.empty()) {
    return std::ranges::all_of(plan_->served_status_files, HasEnded) ? Finding::kNobodyToServe
                                                                     : Finding::kNothing;
  }
  if (activity_.WasBusy()) last_busy_ = now;
  if (now - last_busy_ >= kLongestIdleTime) return Finding::kIdle;
  if (now - primary_end_ >= kLongestTimeToFinish) return Finding::kOutOfTimeToFinish;
  const bool works_on = last_busy_ - primary_end_ >= kLongestIdleTime;
  return works_on && !std::exchange(reported_work_, true) ? Finding::kStillWorking
                                                          : Finding::kNothing;
}

bool StopRules::PrimaryHasSucceeded() {
  if (primary_end_ == 0 && !plan_->primary_status_file.empty()) {
    const ReplicaStatus primary = StatusIn(plan_->primary_status_file);
    if (primary.exit.Succeeded() && !primary.stopped) primary_end_ = primary.end_time;
  }
  return primary_end_ != 0;
}

Status RequestStop(const std::string& stop_file, Nanos kill_time) {
  if (Exists(stop_file)) return OkStatus();
  // Replicas in namespaces of their own have the same process ids, so the draft's name is random.
  const std::string draft = Format("{}.{}", stop_file, RandomHex(8));
  Status status = WriteFile(draft, std::to_string(kill_time));
  if (status.ok() && link(draft.c_str(), stop_file.c_str()) != 0 && errno != EEXIST)
    status = SystemError("Cannot write {}", stop_file);
  unlink(draft.c_str());
  return status;
}

std::optional<Nanos> RequestedKillTime(const std::string& stop_file) {
  return ParseInt(ReadFile(stop_file).value_or(""));
}

}  // namespace shunter::supervisor
