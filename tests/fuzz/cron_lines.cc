// The cron lines of schedules.

#include "api/schedule/cron.h"
#include "fuzz/targets.h"

namespace shunter::fuzz {

void CronLine(std::string_view input) {
  const StatusOr<schedule::Cron> cron = schedule::Cron::Parse(input);
  if (!cron.ok()) {
    Require(absl::IsInvalidArgument(cron.status()), "a bad cron line is the caller's mistake");
    return;
  }
  const Nanos start = 20'000 * kDay + static_cast<Nanos>(input.size()) * kDay + kSecond;
  const Nanos next = cron->Next(start);
  Require(next > start && next != kNever && next % kMinute == 0, "a cron line comes due");
  Require(cron->Next(next - 1) == next, "its time does not depend on when it is asked");
}

}  // namespace shunter::fuzz
