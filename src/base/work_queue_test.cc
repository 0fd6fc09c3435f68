#include "base/work_queue.h"

#include "base/testing.h"

namespace shunter {
namespace {

TEST(WorkQueueTest, AKeyThatIsWokenWhileTakenIsDueOnceItIsBack) {
  WorkQueue queue;
  queue.Add("a", 1);
  EXPECT_EQ(queue.TakeDue(1), "a");
  queue.Wake("a", 2);
  EXPECT_EQ(queue.TakeDue(3), std::nullopt);
  EXPECT_TRUE(queue.IsTaken("a"));
  EXPECT_EQ(queue.OldestTakeTime(), 1);
  queue.Reschedule("a", kNever, 4);
  EXPECT_EQ(queue.TakeDue(4), "a");
  queue.Reschedule("a", 10, 5);
  EXPECT_EQ(queue.TakeDue(9), std::nullopt);
  EXPECT_EQ(queue.TakeDue(10), "a");
  queue.Forget("a");
  queue.Wake("a", 11);
  EXPECT_EQ(queue.NextDueTime(), kNever);
}

TEST(WorkQueueTest, ABusyKeyWaitsBehindTheOthers) {
  WorkQueue queue;
  queue.Add("a", 1);
  queue.Add("b", 2);
  EXPECT_EQ(queue.TakeDue(3), "a");
  queue.Reschedule("a", 0, 4);
  EXPECT_EQ(queue.TakeDue(5), "b");
}

TEST(WorkQueueTest, TheBackOffDoublesToItsLimitIgnoresWakesAndEndsWithASuccess) {
  WorkQueue queue;
  Nanos now = 0;
  queue.Add("a", now);
  for (const Nanos milliseconds : {100, 200, 400, 800, 1600, 3000, 3000}) {
    ASSERT_EQ(queue.TakeDue(now), "a");
    queue.BackOff("a", now);
    queue.Wake("a", now);
    EXPECT_EQ(queue.NextDueTime() - now, milliseconds * kMillisecond);
    now = queue.NextDueTime();
  }
  ASSERT_EQ(queue.TakeDue(now), "a");
  queue.Reschedule("a", kNever, now);
  queue.Wake("a", now);
  EXPECT_EQ(queue.NextDueTime(), now);
}

}  // namespace
}  // namespace shunter
