#include "supervisor/memory_kills.h"

#include "base/file.h"

namespace shunter::supervisor {
namespace {

constexpr Nanos kLookInterval = 10 * kSecond;

int64_t CountSoFar() {
  const std::string counters = ReadFile("/proc/vmstat").value_or("");
  return ParseInt(Cut(Cut(counters, "\noom_kill ").second, "\n").first).value_or(0);
}

}  // namespace

MemoryKills::MemoryKills() : count_(CountSoFar()), next_look_(NowNanos() + kLookInterval) {}

void MemoryKills::Look() {
  const int64_t count = CountSoFar();
  if (count > count_) last_rise_ = NowNanos();
  count_ = count;
  next_look_ = NowNanos() + kLookInterval;
}

bool MemoryKills::HappenedLately() {
  Look();
  return NowNanos() - last_rise_ < kMinute;
}

}  // namespace shunter::supervisor
