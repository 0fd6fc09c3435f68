#include "reduce/client/survey_schedule.h"

#include <algorithm>
#include <utility>

namespace shunter::reduce {
namespace {

constexpr Nanos kMostInHand = 6 * kSecond;
constexpr int kTimeToEarnEach = 100;
constexpr Nanos kCheckInterval = kSecond;
constexpr Nanos kLongestRetry = 10 * kMinute;

}  // namespace

SurveySchedule::SurveySchedule(const Network& network, Nanos now)
    : best_(network.size()), repaid_(now), next_check_(now), next_retry_(now) {
  Update(network, now, now);
}

Nanos SurveySchedule::InHand(Nanos now) const {
  return kMostInHand - std::max<Nanos>(repaid_ - now, 0) / kTimeToEarnEach;
}

void SurveySchedule::SuspectRecovery(size_t subject) {
  const double bandwidth = network_[subject].bandwidth;
  if (bandwidth > 0 && Differ(bandwidth, best_[subject])) suspects_.insert(subject);
}

std::optional<size_t> SurveySchedule::LostToCheck(Nanos now) {
  if (now < next_check_) return std::nullopt;
  next_check_ = now + kCheckInterval;
  for (size_t step = 1; step <= network_.size(); ++step) {
    const size_t subject = (last_checked_ + step) % network_.size();
    if (network_[subject].bandwidth == 0) return last_checked_ = subject;
  }
  return std::nullopt;
}

std::set<size_t> SurveySchedule::Due(Nanos now) {
  // Half is kept for a subject that slows.
  if (now >= next_retry_ && InHand(now) > kMostInHand / 2) {
    for (size_t subject = 0; subject < network_.size(); ++subject) SuspectRecovery(subject);
    retry_interval_ =
        suspects_.empty() ? kFirstRetry : std::min(2 * retry_interval_, kLongestRetry);
    next_retry_ = now + retry_interval_;
  }
  return InHand(now) > 0 ? std::exchange(suspects_, {}) : std::set<size_t>();
}

void SurveySchedule::Update(const Network& network, Nanos start, Nanos end) {
  network_ = network;
  for (size_t subject = 0; subject < network.size(); ++subject)
    best_[subject] = std::max(best_[subject], network[subject].bandwidth);
  repaid_ = std::max(repaid_, start) + kTimeToEarnEach * std::min(end - start, kMostInHand);
  next_retry_ = end + retry_interval_;
}

}  // namespace shunter::reduce
