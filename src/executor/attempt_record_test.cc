#include "executor/attempt_record.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/testing.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;
using supervisor::ReplicaStatus;

// One replica that has exited with 0, on an engine that signals commands.
class DoubtedExitTest : public testing::Test {
 protected:
  void SetUp() override {
    node::AttemptSpec spec{.engine = "slurm", .path = folder_.Path()};
    spec.gang.replicas.emplace_back().name = "primary";
    const node::AttemptFolder folder = spec.Folder();
    ASSERT_TRUE(MakeFolders(folder.Statuses()).ok());
    ASSERT_TRUE(MakeFolders(folder.Verdicts()).ok());
    const ReplicaStatus exited{.phase = ReplicaStatus::Phase::kEnded,
                               .start_time = 1,
                               .end_time = 2,
                               .exit = {.cause = Exit::Cause::kExited}};
    ASSERT_TRUE(supervisor::AppendStatus(folder.StatusOf("primary"), exited).ok());
    record_ = std::make_unique<AttemptRecord>(
        spec, Site{.watcher = watcher_.get(), .on_change = [](const AttemptId&) {}},
        /*doubts_exits=*/true);
    ASSERT_TRUE(record_->Refresh().ok());
  }

  AttemptRecord& Record() { return *record_; }
  Exit::Cause Cause() { return record_->Observed().replicas.front().status.exit.cause; }

 private:
  const TemporaryFolder folder_;
  const std::unique_ptr<Watcher> watcher_ = Watcher::Start().value();
  std::unique_ptr<AttemptRecord> record_;
};

TEST_F(DoubtedExitTest, CountsOnlyAfterALaterSurvey) {
  EXPECT_TRUE(Record().AwaitsExplanation());
  Record().TrustExits(NowNanos() - kHour);
  EXPECT_FALSE(Record().HasEnded());
  Record().TrustExits(NowNanos());
  EXPECT_TRUE(Record().HasEnded());
  EXPECT_EQ(Cause(), Exit::Cause::kExited);
}

TEST_F(DoubtedExitTest, IsAPreemptionIfTheEngineSaysSo) {
  ASSERT_TRUE(Record().Absorb({.whole = Preempted(""), .signalled = true}).ok());
  EXPECT_TRUE(Record().HasEnded());
  EXPECT_EQ(Cause(), Exit::Cause::kPreempted);
}

TEST_F(DoubtedExitTest, StandsIfTheJobEndedByItself) {
  ASSERT_TRUE(Record().Absorb({.whole = Lost("It has gone.")}).ok());
  EXPECT_TRUE(Record().HasEnded());
  EXPECT_EQ(Cause(), Exit::Cause::kExited);
}

}  // namespace
}  // namespace shunter::executor
