#pragma once

#include <absl/time/time.h>

#include <bitset>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

namespace shunter::schedule {

// A cron line: five fields or a word such as @daily, optionally after TZ=ZONE or CRON_TZ=ZONE.
class Cron {
 public:
  // INVALID_ARGUMENT names the field that is wrong. A line that is never due is wrong too.
  static StatusOr<Cron> Parse(std::string_view line);

  // The first moment after `time` at which it is due, or kNever.
  //
  // A line that names its hours is due once on the days when the clocks change: at the jump for a
  // time that is left out, and at the first of two that read the same. A line for every hour
  // follows the time that really passes.
  Nanos Next(Nanos time) const;

 private:
  using Values = std::bitset<60>;

  bool HasDay(absl::CivilDay day) const;
  bool HasHour(absl::CivilHour hour) const;
  bool HasMinute(absl::CivilMinute minute) const;
  bool IsDueAt(absl::Time time) const;
  bool IsEverDue() const;

  absl::TimeZone zone_ = absl::UTCTimeZone();
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  // Sunday is 0.
  Values weekdays_;
  // Both fields for days name some, and cron then takes a day that is in either.
  bool either_day_ = false;
};

}  // namespace shunter::schedule
