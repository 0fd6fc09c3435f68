#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace shunter {

// Nanoseconds: a moment since the Unix epoch, or a length of time.
using Nanos = int64_t;

inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanos kSecond = 1000 * kMillisecond;
inline constexpr Nanos kMinute = 60 * kSecond;
inline constexpr Nanos kHour = 60 * kMinute;
inline constexpr Nanos kDay = 24 * kHour;
inline constexpr Nanos kNever = INT64_MAX;

constexpr Nanos NanosOf(const timespec& time) { return (time.tv_sec * kSecond) + time.tv_nsec; }

Nanos NowNanos();
// Since the machine started, as in the kernel's log, by a clock that does not jump when the
// machine's time is set.
Nanos SteadyNanos();
void SleepFor(Nanos length);
// For poll(): rounded up, never negative, and -1 for kNever.
int MillisecondsUntil(Nanos deadline);

// RFC 3339 in UTC, with milliseconds.
std::string FormatTimestamp(Nanos time);
// RFC 3339, or a bare date. Moments that Nanos cannot hold become its least or greatest value.
std::optional<Nanos> ParseTimestamp(std::string_view text);
// "0.4s", "12s", "3m5s", "2h10m", "7d".
std::string FormatDuration(Nanos length);

}  // namespace shunter
