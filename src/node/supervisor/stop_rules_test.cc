#include "node/supervisor/stop_rules.h"

#include "base/testing.h"
#include "node/supervisor/memory_kills.h"
#include "node/supervisor/replica_status.h"

namespace shunter::supervisor {
namespace {

using Finding = StopRules::Finding;

constexpr Nanos kStart = 100 * kSecond;

void End(const std::string& file, int code = 0, bool stopped = false) {
  Must(AppendStatus(file, {.phase = ReplicaStatus::Phase::kEnded,
                           .end_time = kStart,
                           .exit = {.code = code},
                           .stopped = stopped}));
}

TEST(StopRulesTest, TheEarlierOfTimeoutAndDeadlineCounts) {
  ReplicaPlan plan;
  EXPECT_EQ(StopRules(&plan, kStart).NextLook(), kNever);
  plan.timeout = kHour;
  EXPECT_EQ(StopRules(&plan, kStart).NextLook(), kStart + kHour);
  plan.deadline = kStart + kMinute;
  EXPECT_EQ(StopRules(&plan, kStart).Look(kStart + kMinute), Finding::kTimedOut);
}

TEST(StopRulesTest, AWorkerHasALimitOnlyOnceThePrimaryHasSucceeded) {
  const TemporaryFolder folder;
  const ReplicaPlan plan{.primary_status_file = folder / "primary"};
  StopRules rules(&plan, kStart);
  EXPECT_EQ(rules.Look(kStart + kDay), Finding::kNothing);
  End(plan.primary_status_file, 0, /*stopped=*/true);
  EXPECT_EQ(rules.Look(kStart + kDay), Finding::kNothing);
  End(plan.primary_status_file);
  EXPECT_EQ(rules.Look(kStart + kLongestTimeToFinish), Finding::kOutOfTimeToFinish);
}

TEST(StopRulesTest, AReducerStaysUntilTheLastWorkerHasEnded) {
  const TemporaryFolder folder;
  const ReplicaPlan plan{.primary_status_file = folder / "primary",
                         .served_status_files = {folder / "primary", folder / "worker"}};
  StopRules rules(&plan, kStart);
  End(folder / "primary");
  EXPECT_EQ(rules.Look(kStart + kMinute), Finding::kNothing);
  End(folder / "worker");
  EXPECT_EQ(rules.Look(kStart + kMinute), Finding::kNobodyToServe);
}

TEST(StopRulesTest, TheFirstRequestToStopStands) {
  const TemporaryFolder folder;
  Must(RequestStop(folder / "stop", 1));
  Must(RequestStop(folder / "stop", 2));
  EXPECT_EQ(Must(ReadFile(folder / "stop")), "1");
  EXPECT_THAT(Must(ListFolder(folder.Path())), ElementsAre("stop"));
}

TEST(MemoryKillsTest, AKillOfAProcessOfAnotherSizeIsNoEvidence) {
  const std::string_view record =
      "3,9,5,-;Out of memory: Killed process 7 (python3) total-vm:90000kB, anon-rss:60000kB, "
      "file-rss:4000kB, shmem-rss:0kB, UID:0";
  EXPECT_TRUE(TellsOfKill(record, int64_t{64'500} * 1024));
  EXPECT_FALSE(TellsOfKill(record, int64_t{9'000} * 1024));
}

}  // namespace
}  // namespace shunter::supervisor
