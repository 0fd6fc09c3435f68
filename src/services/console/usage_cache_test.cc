#include "services/console/usage_cache.h"

#include "base/testing.h"

namespace shunter::console {
namespace {

TEST(UsageHistoryTest, KeepsAPeakOfOneSampleWhereverItIs) {
  constexpr int kSamples = 600;
  for (int spike = 0; spike < kSamples; ++spike) {
    UsageHistory history;
    for (int i = 0; i < kSamples; ++i)
      history.Add({.time = i, .memory_bytes = i == spike ? 308 : 255});
    EXPECT_EQ(std::ranges::count(history.Peaks(), 308, &supervisor::Usage::memory_bytes), 1);
    EXPECT_EQ(history.Peaks().size(), 75);
    EXPECT_EQ(history.Latest().time, kSamples - 1);
  }
}

}  // namespace
}  // namespace shunter::console
