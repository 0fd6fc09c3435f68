#pragma once

#include <optional>
#include <set>
#include <vector>

#include "reduce/client/network.h"

namespace shunter::reduce {

// When a group measures a subject again. Measuring pauses its all-reduces, so beyond a few seconds
// in hand it takes no more than a hundredth of the time.
class SurveySchedule {
 public:
  SurveySchedule(const Network& network, Nanos now);

  void Suspect(const std::set<size_t>& subjects) {
    suspects_.insert(subjects.begin(), subjects.end());
  }
  // It counts only for a subject that is below its best.
  void SuspectRecovery(size_t subject);
  // A lost reducer that may be back. They take turns.
  std::optional<size_t> LostToCheck(Nanos now);
  // The suspects; or now and then those below their best, whose recovery the traffic may not show.
  std::set<size_t> Due(Nanos now);
  // After each change of plan.
  void Update(const Network& network, Nanos start, Nanos end);

 private:
  static constexpr Nanos kFirstRetry = 30 * kSecond;

  Nanos InHand(Nanos now) const;

  Network network_;
  std::vector<double> best_;
  std::set<size_t> suspects_;
  // When all the time taken so far will have been earned again.
  Nanos repaid_;
  Nanos next_check_;
  size_t last_checked_ = 0;
  Nanos retry_interval_ = kFirstRetry;
  Nanos next_retry_;
};

}  // namespace shunter::reduce
