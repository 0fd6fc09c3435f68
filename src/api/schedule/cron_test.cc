#include "api/schedule/cron.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace shunter::schedule {
namespace {

// The next `count` times, each as MONTH-DAY HOUR:MINUTE in UTC.
std::string TimesAfter(std::string_view line, std::string_view after, int count) {
  const StatusOr<Cron> cron = Cron::Parse(line);
  if (!cron.ok()) return MessageOf(cron.status());
  Strings times;
  for (Nanos time = ParseTimestamp(after).value_or(0); std::ssize(times) < count;) {
    time = cron->Next(time);
    times.push_back(ReplaceAll(FormatTimestamp(time).substr(5, 11), "T", " "));
  }
  return Join(times, ", ");
}

TEST(CronTest, FindsTheNextTimes) {
  const StringMap cases = {
      {"* * * * *", "01-01 00:01, 01-01 00:02, 01-01 00:03"},
      {" 5/20\t3 * * * \n", "01-01 03:05, 01-01 03:25, 01-01 03:45"},
      {"0 9-17/4 ? * mon-fri", "01-01 09:00, 01-01 13:00, 01-01 17:00"},
      {"0 0 * * SAT-SUN", "01-02 00:00, 01-03 00:00, 01-09 00:00"},
      {"0 0 * * 7", "01-03 00:00, 01-10 00:00, 01-17 00:00"},
      {"0 0 5 * MON", "01-04 00:00, 01-05 00:00, 01-11 00:00"},
      {"0 0 */2 * MON", "01-11 00:00, 01-25 00:00, 02-01 00:00"},
      {"0 0 31 * *", "01-31 00:00, 03-31 00:00, 05-31 00:00"},
      {"7 1 29 FEB *", "02-29 01:07, 02-29 01:07, 02-29 01:07"},
      {"@monthly", "02-01 00:00, 03-01 00:00, 04-01 00:00"},
      {"CRON_TZ=Asia/Kathmandu 1 6 * * *", "01-01 00:16, 01-02 00:16, 01-03 00:16"},
  };
  for (const auto& [line, times] : cases)
    EXPECT_EQ(TimesAfter(line, "2027-01-01", 3), times) << line;
}

TEST(CronTest, IsDueOnceOnTheDaysWhenClocksChange) {
  EXPECT_EQ(TimesAfter("TZ=America/New_York 30 2 * * *", "2027-03-13", 3),
            "03-13 07:30, 03-14 07:00, 03-15 06:30");
  EXPECT_EQ(TimesAfter("TZ=America/New_York 30 1 * * *", "2027-11-06", 3),
            "11-06 05:30, 11-07 05:30, 11-08 06:30");
}

TEST(CronTest, AnHourlyLineIgnoresChangesOfTheClocks) {
  EXPECT_EQ(TimesAfter("TZ=America/New_York 30 * * * *", "2027-11-07T05:00:00Z", 3),
            "11-07 05:30, 11-07 06:30, 11-07 07:30");
  EXPECT_EQ(TimesAfter("TZ=America/New_York 30 * * * *", "2027-03-14T06:00:00Z", 2),
            "03-14 06:30, 03-14 07:30");
}

TEST(CronTest, ADailyLineIsDueOnceOnEachDayOfAYear) {
  std::seed_seq seed = {22};
  std::mt19937 random(seed);
  for (const char* zone : {"UTC", "Europe/London", "America/Santiago", "Australia/Lord_Howe",
                           "Pacific/Chatham", "Asia/Kolkata"}) {
    for (int hour = 0; hour < 4; ++hour) {
      const std::string line = Format("TZ={} {} {} * * *", zone, random() % 60, hour);
      const Cron cron = Cron::Parse(line).value();
      Nanos time = cron.Next(ParseTimestamp("2027-01-01").value_or(0));
      const Nanos first = time;
      for (int day = 0; day < 365; ++day) time = cron.Next(time);
      EXPECT_EQ(time - first, 365 * kDay) << line;
    }
  }
}

TEST(CronTest, EndsWithTheTimeThatNanosHolds) {
  EXPECT_EQ(Cron::Parse("* * * * *")->Next(kNever), kNever);
}

TEST(CronTest, NamesWhatIsWrong) {
  const StringMap errors = {
      {"", "It has 0 fields, and needs five"},
      {"0 0 0 * * *", "It has 6 fields"},
      {"60 * * * *", "The minute cannot be \"60\". Use 0 to 59."},
      {"* * 0 * *", "The day of the month cannot be \"0\""},
      {"* * * * MONDAY", "Use 0 to 7, or SUN to SAT."},
      {"1,,2 * * * *", "The minute cannot be \"\""},
      {"*/0 * * * *", "cannot have the step \"0\""},
      {"*/90 * * * *", "cannot have the step \"90\". Use 1 to 60."},
      {"* 22-2 * * *", "runs backwards"},
      {"0 0 30 2 *", "never due"},
      {"@every 5m", "is none of @hourly"},
      {"TZ=Mars/Olympus * * * * *", "no time zone \"Mars/Olympus\""},
      {"TZ=/etc/localtime * * * * *", "no time zone"},
      {"TZ=Etc/../UTC * * * * *", "no time zone"},
      {"TZ=localtime * * * * *", "no time zone"},
  };
  for (const auto& [line, error] : errors)
    EXPECT_THAT(MessageOf(Cron::Parse(line).status()), testing::HasSubstr(error)) << line;
}

}  // namespace
}  // namespace shunter::schedule
