#include "base/loop_thread.h"

#include <gtest/gtest.h>

namespace shunter {
namespace {

TEST(LoopThread, RunsAgainWhenDueAfterAnErrorAndWhenWoken) {
  Event wake;
  Event resting;
  std::atomic<int> passes = 0;
  {
    LoopThread loop(&wake);
    loop.Start(
        [&]() -> StatusOr<Nanos> {
          if (++passes == 1) return NowNanos() + kMillisecond;
          if (passes == 2) return Internal("The second pass of a test fails.");
          resting.Notify();
          return kNever;
        },
        kMillisecond);
    ASSERT_TRUE(resting.WaitUntil(NowNanos() + kMinute));
    EXPECT_EQ(passes, 3);
    wake.Notify();
    ASSERT_TRUE(resting.WaitUntil(NowNanos() + kMinute));
  }
  EXPECT_EQ(passes, 4);
}

}  // namespace
}  // namespace shunter
