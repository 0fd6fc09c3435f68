#include "services/jobs/lifecycle.h"

#include <csignal>

#include "base/testing.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::jobs {
namespace {

using supervisor::Exit;
using supervisor::ReplicaStatus;

constexpr Nanos kStart = 100 * kSecond;

ReplicaStatus Running() { return {.phase = ReplicaStatus::Phase::kRunning, .start_time = kStart}; }

ReplicaStatus Ended(Exit exit, Nanos after = 1, bool stopped = false) {
  return {.phase = ReplicaStatus::Phase::kEnded,
          .start_time = kStart,
          .end_time = kStart + after,
          .exit = std::move(exit),
          .stopped = stopped};
}

Exit Killed(int signal) { return {.cause = Exit::Cause::kSignalled, .code = signal}; }

class LifecycleTest : public testing::Test {
 protected:
  LifecycleTest() { Admit(record, {}, {}, kStart); }

  // No replicas means that the attempt is absent.
  Action Settle(const std::vector<ReplicaStatus>& replicas, Nanos now = kStart + kSecond) {
    executor::Observation seen{.absent = replicas.empty()};
    for (const ReplicaStatus& status : replicas)
      seen.replicas.push_back({.name = Format("r{}", seen.replicas.size()), .status = status});
    while (true) {
      const Step step =
          Advance(record, seen, now, [](const std::string& name) { return "log of " + name; });
      if (!step.changed) return step.action;
    }
  }

  int AttemptsWhenAlways(const Exit& exit) {
    while (!spec::HasEnded(record.job.state())) {
      EXPECT_EQ(Settle({}), Action::kStart);
      EXPECT_EQ(Settle({Ended(exit)}), Action::kRemove);
    }
    return record.run.attempt();
  }

  vertex::Scheduling& Scheduling() { return *record.job.mutable_job_spec()->mutable_scheduling(); }

  JobRecord record;
};

TEST_F(LifecycleTest, TheLongestWaitHoldsInAnEnginesQueueToo) {
  Scheduling().mutable_max_wait_duration()->set_seconds(200);
  EXPECT_EQ(Settle({ReplicaStatus()}, (200 * kSecond) - 1), Action::kNone);
  EXPECT_EQ(Settle({ReplicaStatus()}, 200 * kSecond), Action::kStop);
  Settle({Ended(Killed(SIGTERM), 1, /*stopped=*/true)}, 201 * kSecond);
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_FAILED);
  EXPECT_THAT(record.job.error().message(), HasSubstr("maxWaitDuration"));
}

TEST_F(LifecycleTest, RunsOnceEveryReplicaDoesAndEndsWithThePrimary) {
  EXPECT_EQ(Settle({}), Action::kStart);
  EXPECT_EQ(Settle({Running(), {}}), Action::kNone);
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_PENDING);
  EXPECT_EQ(Settle({Running(), Ended({}), Running()}), Action::kNone);
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_RUNNING);
  EXPECT_EQ(Settle({Ended({}, 2), Ended({}), Running()}, kStart + 3), Action::kNone);
  EXPECT_EQ(Settle({Ended({}, 2), Ended({}), Running()}, kStart + 9 * kMinute), Action::kNone);
  EXPECT_EQ(Settle({Ended({}, 2), Ended({}), Running()}, kStart + 12 * kMinute), Action::kStop);
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_RUNNING);
  EXPECT_EQ(Settle({Ended({}, 2), Ended({}), Ended(Killed(SIGTERM), 3, true)}), Action::kRemove);
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_SUCCEEDED);
  EXPECT_FALSE(record.job.has_error());
  EXPECT_EQ(Settle({}), Action::kForget);
}

TEST_F(LifecycleTest, AJobThatSucceedsBeforeAllHaveStartedHasAStartTime) {
  Settle({Ended({}),
          {.phase = ReplicaStatus::Phase::kEnded, .end_time = kStart + 2, .stopped = true}});
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(record.job.start_time().seconds(), kStart / kSecond);
}

TEST_F(LifecycleTest, BlamesTheEarliestFailureEvenWhenAllAreSeenAtOnce) {
  Settle({Ended({.code = 1}, 9), Ended(Killed(SIGSEGV), 8), Ended({.code = 7}, 5)});
  EXPECT_EQ(
      record.job.error().message(),
      "The replica r2 exited with a non-zero status of 7. Termination reason: Error.\nlog of r2");
  EXPECT_EQ(record.job.error().code(), 3);
}

TEST_F(LifecycleTest, PreemptionHasALimitOfItsOwn) {
  EXPECT_EQ(AttemptsWhenAlways({.cause = Exit::Cause::kPreempted}), 7);
  EXPECT_THAT(record.job.error().message(), HasSubstr("r0 was preempted"));
}

TEST_F(LifecycleTest, RetriesWhenAPeerFailedForWantOfALostNode) {
  EXPECT_EQ(Settle({Ended({.code = 1}), Running()}), Action::kStop);
  EXPECT_EQ(Settle({Ended({.code = 1}), Ended({.cause = Exit::Cause::kLost}, 9)}), Action::kRemove);
  EXPECT_EQ(Settle({}), Action::kStart);
  EXPECT_EQ(record.run.retries(), 1);
}

TEST_F(LifecycleTest, WaitsForAnEarlierFailureThatIsStillBeingClearedAway) {
  ReplicaStatus clearing = Ended({.code = 7}, 1);
  clearing.phase = ReplicaStatus::Phase::kRunning;
  EXPECT_EQ(Settle({Ended({.code = 1}, 2), clearing}), Action::kNone);
  Settle({Ended({.code = 1}, 2), Ended({.code = 7}, 1)});
  EXPECT_THAT(record.job.error().message(), HasSubstr("r1 exited with a non-zero status of 7"));
}

TEST_F(LifecycleTest, AWorkerThatFailsAfterThePrimarySucceededChangesNothing) {
  Settle({Ended({}, 1), Ended({.code = 1}, 2)});
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_SUCCEEDED);
}

TEST_F(LifecycleTest, RetriesOnlyWhatMayNotHappenAgain) {
  const JobRecord fresh = record;
  const std::vector<std::pair<Exit, int>> cases = {{{.code = 1}, 1},
                                                   {{.code = 255}, 1},
                                                   {{.code = 6}, 4},
                                                   {{.code = 139}, 4},
                                                   {Killed(SIGABRT), 4},
                                                   {Killed(SIGTERM), 4},
                                                   {{.cause = Exit::Cause::kLost}, 4},
                                                   {{.cause = Exit::Cause::kOutOfMemory}, 1},
                                                   {{.cause = Exit::Cause::kStartError}, 1}};
  for (const auto& [exit, attempts] : cases) {
    record = fresh;
    EXPECT_EQ(AttemptsWhenAlways(exit), attempts) << exit.Describe();
  }
}

TEST_F(LifecycleTest, DisableRetriesMeansOneAttempt) {
  Scheduling().set_disable_retries(true);
  Scheduling().set_restart_job_on_worker_restart(true);
  EXPECT_EQ(AttemptsWhenAlways(Killed(SIGTERM)), 1);
}

TEST_F(LifecycleTest, WorkerRestartsOfTheWholeJobComeBeforeItsRetries) {
  Scheduling().set_restart_job_on_worker_restart(true);
  EXPECT_EQ(AttemptsWhenAlways(Killed(SIGTERM)), 1 + 5 + 3);
}

TEST_F(LifecycleTest, ACancelledJobIsNeverStartedOrRetried) {
  Settle({Ended(Killed(SIGSEGV))});
  record.job.set_state(vertex::JOB_STATE_CANCELLING);
  EXPECT_EQ(Settle({}), Action::kForget);
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_CANCELLED);
  EXPECT_EQ(record.job.error().code(), 1);
}

TEST_F(LifecycleTest, AReplicaThatExitsZeroOnSigtermIsStillCancelled) {
  record.job.set_state(vertex::JOB_STATE_CANCELLING);
  EXPECT_EQ(Settle({Running()}), Action::kStop);
  Settle({Ended({}, 1, true)});
  EXPECT_EQ(record.job.state(), vertex::JOB_STATE_CANCELLED);
}

TEST_F(LifecycleTest, OnlyATimeoutThatTheJobNamesEndsIt) {
  EXPECT_EQ(Settle({Running()}, kStart + 400 * kDay), Action::kNone);
  Scheduling().mutable_timeout()->set_seconds(7 * kDay / kSecond);
  EXPECT_EQ(Settle({Running()}, kStart + 7 * kDay - 1), Action::kNone);
  EXPECT_EQ(Settle({Running()}, kStart + 7 * kDay), Action::kStop);
  Settle({Ended(Killed(SIGTERM), 1, true)});
  EXPECT_THAT(record.job.error().message(), HasSubstr("timeout of 7d"));
}

TEST_F(LifecycleTest, AJobEndsWhenItsLastReplicaDidHoweverLateThatIsSeen) {
  Settle({Ended({}, kSecond), Ended({}, 3 * kSecond)}, kStart + kDay);
  EXPECT_EQ(record.job.end_time().seconds(), 103);
}

TEST_F(LifecycleTest, AKilledReplicaIsNamedAndRetriedWhenAPeerThenFails) {
  ReplicaStatus restarted = Ended(Killed(SIGTERM), 3 * kHour, /*stopped=*/true);
  restarted.interruption = Killed(SIGKILL);
  restarted.interruption_time = kStart + 1;
  const JobRecord fresh = record;
  while (!spec::HasEnded(record.job.state())) {
    Settle({});
    Settle({Ended({.code = 1}, 30 * kMinute), restarted});
  }
  EXPECT_EQ(record.run.attempt(), 4);
  EXPECT_THAT(record.job.error().message(),
              HasSubstr("r1 exited with a non-zero status of 137. Termination reason: killed by "
                        "SIGKILL. Then r0 exited with status 1."));

  // The job had long got over that restart.
  record = fresh;
  Settle({Ended({.code = 1}, 2 * kHour), restarted});
  EXPECT_THAT(record.job.error().message(), HasSubstr("r0 exited with a non-zero status of 1"));
}

TEST_F(LifecycleTest, AReplicaThatRanOutOfMemoryIsNamedEvenIfAPeerFailedFirst) {
  Settle({Ended({.code = 1}, 1), Ended({.cause = Exit::Cause::kOutOfMemory}, 2, true)});
  EXPECT_THAT(record.job.error().message(), HasSubstr("r1 ran out of memory"));
}

TEST_F(LifecycleTest, ACancelDoesNotWaitForWorkersThatWereLeftToFinish) {
  EXPECT_EQ(Settle({Ended({}), Running()}), Action::kNone);
  record.job.set_state(vertex::JOB_STATE_CANCELLING);
  EXPECT_EQ(Settle({Ended({}), Running()}), Action::kStop);
}

TEST_F(LifecycleTest, AnAttemptThatVanishedIsNotStartedUnderTheSameId) {
  Settle({Running()});
  EXPECT_EQ(Settle({}), Action::kStart);
  EXPECT_EQ(record.run.attempt(), 2);
}

TEST(ExpandReferencesTest, TouchesOnlyKnownReferences) {
  const StringMap variables = {{"A", "1"}, {"B", "$(A)"}};
  EXPECT_EQ(ExpandReferences("$(A)$(B)-$(C)", variables), "1$(A)-$(C)");
  EXPECT_EQ(ExpandReferences("$$(A) $$ $A ${A} $(ls -l) $((1+$(A))) $(", variables),
            "$(A) $$ $A ${A} $(ls -l) $((1+1)) $(");
}

}  // namespace
}  // namespace shunter::jobs
