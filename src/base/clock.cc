#include "base/clock.h"

#include <absl/time/time.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <thread>

#include "base/text.h"

namespace shunter {

Nanos NowNanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Nanos SteadyNanos() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void SleepFor(Nanos length) { std::this_thread::sleep_for(std::chrono::nanoseconds(length)); }

int MillisecondsUntil(Nanos deadline) {
  if (deadline == kNever) return -1;
  const Nanos left = deadline - NowNanos();
  return static_cast<int>(std::clamp<Nanos>((left + kMillisecond - 1) / kMillisecond, 0, INT_MAX));
}

std::string FormatTimestamp(Nanos time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixNanos(time), absl::UTCTimeZone());
}

std::optional<Nanos> ParseTimestamp(std::string_view text) {
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, std::string(text), &time, nullptr)) return absl::ToUnixNanos(time);
  }
  return std::nullopt;
}

std::string FormatDuration(Nanos length) {
  const auto in_units = [&](Nanos large, char large_name, Nanos small, char small_name) {
    const Nanos rest = length % large / small;
    return Format("{}{}", length / large, large_name) +
           (rest == 0 ? "" : Format("{}{}", rest, small_name));
  };
  if (length >= kDay) return in_units(kDay, 'd', kHour, 'h');
  if (length >= kHour) return in_units(kHour, 'h', kMinute, 'm');
  if (length >= kMinute) return in_units(kMinute, 'm', kSecond, 's');
  return Format("{:.2g}s", static_cast<double>(length) / kSecond);
}

}  // namespace shunter
