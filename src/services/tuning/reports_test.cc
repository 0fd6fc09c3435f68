#include "services/tuning/reports.h"

#include <deque>

#include "base/testing.h"
#include "services/studies/results.h"

namespace shunter::tuning {
namespace {

constexpr Nanos kStart = 1000 * kSecond;

std::string Line(std::string_view tag, double value, int step, double seconds) {
  return Format(
      R"({{"checkpoint_path": "", "global_step": "{}", "{}": "{}", "timestamp": {}, "trial": "1"}})"
      "\n",
      step, tag, value, 1000 + seconds);
}

struct Reader {
  explicit Reader(const Strings& ids = {"score"}) {
    for (const std::string& id : ids) spec.add_metrics()->set_metric_id(id);
  }

  bool Read(const std::string& text, int rank = 0) {
    return Absorb({.rank = rank, .text = text, .start_time = kStart, .read_time = kStart + kDay},
                  spec, reports);
  }

  // "STEP:VALUE,VALUE" for each measurement.
  Strings Seen() const {
    Strings seen;
    for (const vertex::Measurement& measurement : MeasurementsOf(spec, reports)) {
      Strings values;
      for (const auto& metric : measurement.metrics())
        values.push_back(Format("{}", metric.value()));
      seen.push_back(Format("{}:{}", measurement.step_count(), Join(values, ",")));
    }
    return seen;
  }

  vertex::Measurement Final() const {
    return studies::SelectFinal(spec, MeasurementsOf(spec, reports));
  }
  std::string Fault(std::string_view line = "") const {
    return WhyNoResult(spec, reports, Final(), line);
  }

  vertex::StudySpec spec;
  TrialReports reports;
};

TEST(ReportsTest, EachReportIsTakenOnceHoweverTheRewrittenFileIsCaught) {
  search::Random random(1, 0);
  Reader reader;
  std::deque<std::string> queue;
  Strings expected;
  std::string text;
  for (int i = 0; i < 400; ++i) {
    // A restart now and then: the steps begin again, and the new reporter has no history.
    if (i % 150 == 0) {
      reader.Read(text);
      queue.clear();
    }
    queue.push_back(Line("score", i % 7, i % 150, i));
    if (queue.size() > 100) queue.pop_front();
    expected.push_back(Format("{}:{}", i % 150, i % 7));
    text = Join({queue.begin(), queue.end()}, "");
    if (random.Below(3) == 0) reader.Read(text.substr(0, random.Below(text.size())));
    if (i % 60 == 0) reader.Read(text);
  }
  reader.Read(text);
  EXPECT_FALSE(reader.Read(text));
  EXPECT_EQ(reader.Seen(), expected);
}

TEST(ReportsTest, TakesLinesWrittenByHand) {
  Reader appended;
  appended.Read("\xEF\xBB\xBF{\"score\": 3}\r\n");
  appended.Read(
      "{\"score\": 3}\r\n\r\n{\"score\": 1, \"note\": \"x\"}\n{\"score\": 3}\n{\"score\": NaN}");
  EXPECT_THAT(appended.Seen(), ElementsAre("0:3", "0:1", "0:3", "0:nan"));

  Reader overwritten;
  for (const char* text : {R"({"score": 1, "global_step": 1})", R"({"score": 1, "global_step": 2})",
                           "", R"({"score": 1, "global_step": 2})", R"({"score": 2})"})
    overwritten.Read(text);
  EXPECT_THAT(overwritten.Seen(), ElementsAre("1:1", "2:1", "0:2"));
}

TEST(ReportsTest, AMetricComesFromTheLowestRankThatReportsIt) {
  Reader reader({"score", "cost"});
  reader.Read(Line("score", 9, 1, 1) + Line("cost", 5, 1, 3), /*rank=*/1);
  reader.Read(Line("score", 1, 1, 2) + Line("score", 2, 2, 4), /*rank=*/0);
  EXPECT_FALSE(reader.Read(Line("score", 9, 3, 5), /*rank=*/1));
  EXPECT_THAT(reader.Seen(), ElementsAre("1:1,5", "2:2"));
  EXPECT_EQ(spec::ValueOf(reader.Final(), "score"), 2);
  EXPECT_EQ(spec::ValueOf(reader.Final(), "cost"), 5);
}

TEST(ReportsTest, ThinningKeepsTheBestAndTheLast) {
  Reader reader;
  std::string text;
  for (int step = 0; step < 3 * kMaxReports; ++step)
    text += Line("score", step == 777 ? 2 : 1, step, step);
  reader.Read(text);
  EXPECT_FALSE(reader.Read(text));
  EXPECT_LE(std::ssize(reader.Seen()), kMaxReports);
  EXPECT_EQ(reader.Final().step_count(), (3 * kMaxReports) - 1);
  reader.spec.set_measurement_selection_type(vertex::StudySpec::BEST_MEASUREMENT);
  EXPECT_EQ(reader.Final().step_count(), 777);
}

TEST(ReportsTest, SaysWhyThereIsNoResult) {
  Reader reader;
  EXPECT_THAT(reader.Fault(), HasSubstr("reported no metric. Report \"score\""));
  EXPECT_THAT(reader.Fault(UnreadableLine("\nscore=1\n")), HasSubstr("has the line \"score=1\""));
  reader.Read(Line("acc", 1, 1, 1) + Line("loss", 1, 1, 2));
  EXPECT_THAT(reader.Fault(),
              HasSubstr(R"(not report "score". The tags that it reported are "acc", "loss")"));
  reader.Read(Line("score", 1, 1, 3) + Line("score", NAN, 2, 4));
  EXPECT_THAT(reader.Fault(), HasSubstr("\"score\" is NaN at step 2"));
  reader.spec.set_measurement_selection_type(vertex::StudySpec::BEST_MEASUREMENT);
  EXPECT_EQ(reader.Fault(), "");
}

}  // namespace
}  // namespace shunter::tuning
