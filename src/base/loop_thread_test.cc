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

TEST(LoopThread, SurvivesAnExceptionAndCountsAsStalledUntilAPassSucceeds) {
  Event wake;
  Event done;
  int passes = 0;
  Nanos stalled = 0;
  LoopThread loop(&wake);
  EXPECT_EQ(loop.StalledFor(), 0);
  loop.Start(
      [&]() -> StatusOr<Nanos> {
        if (++passes == 1) throw std::runtime_error("The first pass of a test throws.");
        stalled = loop.StalledFor();
        done.Notify();
        return kNever;
      },
      20 * kMillisecond);
  ASSERT_TRUE(done.WaitUntil(NowNanos() + kMinute));
  EXPECT_GE(stalled, 19 * kMillisecond);
}

}  // namespace
}  // namespace shunter
