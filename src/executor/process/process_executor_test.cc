#include "executor/process/process_executor.h"

#include <csignal>

#include "base/event.h"
#include "base/testing.h"
#include "node/agent/replica_launch.h"
#include "node/programs.h"
#include "node/sandbox/sandbox.h"

namespace shunter::executor {
namespace {

using Phase = supervisor::ReplicaStatus::Phase;

// The promises of executor.h. Nothing in the tests but NewExecutor() is particular to processes.
class ExecutorContractTest : public testing::Test {
 protected:
  std::unique_ptr<Executor> NewExecutor() {
    Must(MakeFolders(folder / "buckets"));
    return std::make_unique<ProcessExecutor>(
        Site{.attempts_folder = folder / "attempts",
             .common = {.program = Must(node::UnpackSupervisorProgram(folder / "programs")),
                        .buckets_folder = folder / "buckets"},
             .watcher = watcher.get(),
             .on_change = [this](const AttemptId&) { changed.Notify(); }});
  }

  node::Gang GangOf(const std::string& script) const {
    return {.replicas = {{.name = "one",
                          .command = {"sh", "-c", script},
                          .environment = {{"PATH", "/usr/bin:/bin"}},
                          .working_folder = folder.Path()}},
            .log_folder = folder / "logs"};
  }

  Observation Look() { return Must(executor->Observe(id)); }

  void Await(const std::function<bool()>& done) {
    for (const Nanos deadline = NowNanos() + kMinute; !done();
         changed.WaitUntil(NowNanos() + 20 * kMillisecond)) {
      if (NowNanos() > deadline) throw std::runtime_error("Waited a minute.");
    }
  }

  supervisor::ReplicaStatus AwaitEnd() {
    Await([&] { return Look().replicas.at(0).status.phase == Phase::kEnded; });
    return Look().replicas.at(0).status;
  }

  void TearDown() override {
    Must(executor->Stop(id, 0));
    Await([&] { return executor->Remove(id).ok(); });
    EXPECT_TRUE(Look().absent);
  }

  AttemptId id = "j1-1";
  TemporaryFolder folder;
  Event changed;
  std::unique_ptr<Watcher> watcher = Must(Watcher::Start());
  std::unique_ptr<Executor> executor = NewExecutor();
};

TEST_F(ExecutorContractTest, AnUnknownAttemptIsAbsent) { EXPECT_TRUE(Look().absent); }

TEST_F(ExecutorContractTest, StartsOnceHoweverOftenAndByWhomeverItIsAsked) {
  const node::Gang gang = GangOf("echo ran >> runs; exit 3");
  Must(executor->Start(id, gang));
  Must(executor->Start(id, gang));
  executor = NewExecutor();
  Must(executor->Start(id, gang));
  EXPECT_EQ(AwaitEnd().exit.code, 3);
  executor = NewExecutor();
  Must(executor->Start(id, gang));
  EXPECT_EQ(AwaitEnd().exit.code, 3);
  EXPECT_EQ(Must(ReadFile(folder / "runs")), "ran\n");
}

TEST_F(ExecutorContractTest, ALaterServiceStopsItAndARepeatDoesNotExtendTheGrace) {
  Must(executor->Start(id, GangOf("trap '' TERM; touch ready; sleep 600")));
  Await([&] { return Exists(folder / "ready"); });
  executor = NewExecutor();
  EXPECT_THAT(Outcome(executor->Remove(id)), HasSubstr("FAILED_PRECONDITION"));
  Must(executor->Stop(id, 100 * kMillisecond));
  Must(executor->Stop(id, kHour));
  const supervisor::ReplicaStatus status = AwaitEnd();
  EXPECT_TRUE(status.stopped);
  EXPECT_EQ(status.exit.ShellStatus(), 128 + SIGKILL);
}

TEST_F(ExecutorContractTest, AStopRightAfterTheStartIsNotMissed) {
  Must(executor->Start(id, GangOf("sleep 600")));
  Must(executor->Stop(id, kHour));
  EXPECT_TRUE(AwaitEnd().stopped);
}

TEST_F(ExecutorContractTest, AnAttemptOfFormat2IsTakenOver) {
  const node::AttemptFolder attempt(folder / "attempts/j1-1");
  Must(MakeFolders(attempt.Statuses()));
  Must(WriteFile(attempt.Started(), ""));
  Must(WriteFile(attempt.Path() + "/plan.json", R"({"gang":{"replicas":[{"name":"one"}]}})"));
  Must(WriteFile(attempt.StatusOf("one"), R"({"phase":2,"exit":{"cause":0,"code":3}})"));
  EXPECT_EQ(AwaitEnd().exit.code, 3);
}

TEST(SandboxTest, RewritesOnlyPathsThatStartAtGcs) {
  EXPECT_EQ(node::WithRealBucketPaths("/gcs/a --x=/gcs/b,'/gcs/c' /mnt/gcs/d ./gcs/e", "/s"),
            "/s/a --x=/s/b,'/s/c' /mnt/gcs/d ./gcs/e");
}

}  // namespace
}  // namespace shunter::executor
