#include "services/schedules/timetable.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "api/resource/fields.h"

namespace shunter::schedules {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A schedule for every hour, made at half past midnight. Times are hours since that midnight.
class HourlySchedule {
 public:
  static Nanos At(double hours) {
    return (20'000 * kDay) + static_cast<Nanos>(hours * 60) * kMinute;
  }

  explicit HourlySchedule(const std::string& settings) {
    EXPECT_TRUE(resource::FromJson(settings, stored_, resource::UnknownFields::kRefuse).ok());
    stored_.set_state(vertex::Schedule::ACTIVE);
    stored_.set_max_concurrent_run_count(std::max<int64_t>(stored_.max_concurrent_run_count(), 1));
    Table().BeginAt(At(0.5));
  }

  Timetable Table() { return {schedule::Cron::Parse("@hourly").value(), &stored_}; }
  vertex::Schedule& Stored() { return stored_; }
  std::string Response() const { return stored_.last_scheduled_run_response().run_response(); }

  // The hours of the runs that start when the service looks.
  std::vector<int64_t> Look(double hours, int64_t active_runs = 0) {
    std::vector<int64_t> started;
    while (const auto run = Table().RunToStart(At(hours), active_runs + std::ssize(started))) {
      started.push_back((*run - At(0)) / kHour);
      Table().Pass(OkStatus());
    }
    return started;
  }

 private:
  vertex::Schedule stored_;
};

TEST(TimetableTest, StartsEachRunOnceUntilItsCountIsReached) {
  HourlySchedule hourly(R"({"maxRunCount": 2})");
  EXPECT_THAT(hourly.Look(0.9), IsEmpty());
  EXPECT_THAT(hourly.Look(1), ElementsAre(1));
  EXPECT_THAT(hourly.Look(1.5), IsEmpty());
  EXPECT_THAT(hourly.Look(2.5, 1), ElementsAre(2));
  EXPECT_EQ(hourly.Stored().state(), vertex::Schedule::COMPLETED);
  EXPECT_FALSE(hourly.Stored().has_next_run_time());
}

TEST(TimetableTest, RunsFromItsStartTimeToItsEndTime) {
  HourlySchedule hourly(R"({"allowQueueing": true})");
  *hourly.Stored().mutable_start_time() = resource::ToTimestamp(HourlySchedule::At(3));
  *hourly.Stored().mutable_end_time() = resource::ToTimestamp(HourlySchedule::At(4.5));
  hourly.Table().BeginAt(HourlySchedule::At(0.5));
  EXPECT_THAT(hourly.Look(4.2), ElementsAre(3, 4));
  EXPECT_EQ(hourly.Stored().state(), vertex::Schedule::ACTIVE);
  EXPECT_EQ(hourly.Table().NextLook(), HourlySchedule::At(4.5));
  EXPECT_THAT(hourly.Look(9), IsEmpty());
  EXPECT_EQ(hourly.Stored().state(), vertex::Schedule::COMPLETED);
}

TEST(TimetableTest, AfterAnOutageStartsTheLatestRunsThatItsLimitsAllow) {
  EXPECT_THAT(HourlySchedule("{}").Look(5.5), ElementsAre(5));
  EXPECT_THAT(HourlySchedule(R"({"maxConcurrentRunCount": 2})").Look(5.5), ElementsAre(4, 5));
  EXPECT_THAT(HourlySchedule(R"({"allowQueueing": true})").Look(3.5), ElementsAre(1, 2, 3));
}

TEST(TimetableTest, SkipsOrQueuesARunWhileTooManyAreActive) {
  HourlySchedule skipping(R"({"maxConcurrentActiveRunCount": 1})");
  EXPECT_THAT(skipping.Look(1, 1), IsEmpty());
  EXPECT_THAT(skipping.Response(),
              HasSubstr("1 run, which would have exceeded maxConcurrentActive"));
  EXPECT_THAT(skipping.Look(1.5), IsEmpty());

  HourlySchedule queueing(R"({"maxConcurrentActiveRunCount": 1, "allowQueueing": true})");
  EXPECT_THAT(queueing.Look(2, 1), IsEmpty());
  EXPECT_THAT(queueing.Look(2.2), ElementsAre(1));
  EXPECT_THAT(queueing.Look(2.4), ElementsAre(2));
}

TEST(TimetableTest, CatchesUpAfterAPauseOnlyIfAsked) {
  for (const bool catch_up : {false, true}) {
    HourlySchedule hourly("{}");
    hourly.Table().Pause(HourlySchedule::At(0.6));
    hourly.Table().Resume(HourlySchedule::At(3.5), catch_up);
    EXPECT_EQ(hourly.Look(3.5).size(), catch_up ? 3 : 0);
    EXPECT_THAT(hourly.Look(9), ElementsAre(9));
  }
}

TEST(TimetableTest, ARefusedRunIsToldAndNotCounted) {
  HourlySchedule hourly(R"({"maxRunCount": 1})");
  ASSERT_TRUE(hourly.Table().RunToStart(HourlySchedule::At(1), 0));
  hourly.Table().Pass(NotFound("The bucket has gone."));
  EXPECT_EQ(hourly.Response(), "Not started. The bucket has gone.");
  EXPECT_THAT(hourly.Look(2), ElementsAre(2));
}

TEST(TimetableTest, WithQueueingNoRunIsLostOrRepeatedWheneverTheServiceLooks) {
  std::seed_seq seed = {22};
  std::mt19937 random(seed);
  HourlySchedule hourly(R"({"maxConcurrentActiveRunCount": 3, "allowQueueing": true})");
  int64_t next = 1;
  double now = 0.5;
  for (int look = 0; look < 500; ++look) {
    now += static_cast<double>(random() % 8) / 4;
    const auto active = static_cast<int64_t>(random() % 4);
    const std::vector<int64_t> started = hourly.Look(now, active);
    EXPECT_EQ(std::ssize(started), std::min(3 - active, static_cast<int64_t>(now) + 1 - next));
    for (const int64_t run : started) EXPECT_EQ(run, next++);
  }
}

}  // namespace
}  // namespace shunter::schedules
