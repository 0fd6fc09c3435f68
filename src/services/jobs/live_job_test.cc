#include "services/jobs/live_job.h"

#include "base/testing.h"
#include "executor/testing.h"
#include "services/jobs/queue_records.h"
#include "services/jobs/stored_jobs.h"

namespace shunter::jobs {
namespace {

// A machine with room for one job. Every pass loads its job afresh, as a service does after a
// crash.
class LiveJobTest : public testing::Test {
 protected:
  void SetUp() override { queue.Open({}); }

  void Submit(const std::string& id, int timeout_seconds = 0, bool is_spot = false) {
    JobRecord record;
    record.job.set_name(kJobs + id);
    record.job.set_state(vertex::JOB_STATE_QUEUED);
    record.job.mutable_job_spec()->mutable_scheduling()->mutable_timeout()->set_seconds(
        timeout_seconds);
    if (is_spot)
      record.job.mutable_job_spec()->mutable_scheduling()->set_strategy(vertex::Scheduling::SPOT);
    vertex::WorkerPoolSpec& pool = *record.job.mutable_job_spec()->add_worker_pool_specs();
    pool.set_replica_count(1);
    pool.mutable_machine_spec()->set_accelerator_type(vertex::NVIDIA_TESLA_T4);
    pool.mutable_machine_spec()->set_accelerator_count(gpus);
    pool.mutable_container_spec()->set_image_uri("host");
    pool.mutable_container_spec()->add_command("train");
    record.run.set_name(RunNameOf(id));
    record.run.set_job(record.job.name());
    Must(store->Write([&](store::Transaction& writer) { return PutJob(writer, record); }));
    queue.Push(WaitingOf(record, machine));
  }

  // Gives every job passes enough to come to rest, and returns the state of one.
  std::string Settle(const std::string& id) {
    for (int pass = 0; pass < 6; ++pass) {
      for (const std::string& turn : std::set(turns)) {
        if (const auto job = Must(LiveJob::Load(&parts, &queue, turn)))
          job->Reconcile().IgnoreError();
      }
    }
    return vertex::JobState_Name(Must(store->Get<vertex::CustomJob>(kJobs + id)).state());
  }

  static constexpr const char* kJobs = "projects/1/locations/r/customJobs/";
  Nanos now = 1000 * kDay;
  int gpus = 0;
  TemporaryFolder folder;
  StateFolder state{folder.Path()};
  std::unique_ptr<store::Store> store = Must(store::Store::Open(state.Database()));
  executor::FakeExecutor executor{&now};
  Machine machine{Config(), {}, {}};
  auth::Tokens tokens = Must(auth::Tokens::LoadOrCreate(state.Token()));
  projects::Projects projects{store.get()};
  GangPlanner planner{state, &machine, &tokens, &projects, {state, nullptr, nullptr}, {}, "", ""};
  JobPaths paths{state};
  JobSecrets secrets{state};
  JobEvents events;
  Parts parts{.store = store.get(),
              .executor = &executor,
              .machine = &machine,
              .planner = &planner,
              .paths = &paths,
              .secrets = &secrets,
              .events = &events,
              .now = [this] { return now; }};
  std::set<std::string> turns;
  JobQueue queue{{.capacity = {.replicas = 1},
                  .on_turn = [this](const std::string& id) { turns.insert(id); },
                  .now = parts.now}};
};

TEST_F(LiveJobTest, JobsTakeTurnsAndACancelledOneNeverStarts) {
  for (const char* id : {"3", "2", "1"}) Submit(id);
  EXPECT_EQ(Settle("3"), "JOB_STATE_RUNNING");
  Must(dynamic_cast<LiveJob&>(*Must(LiveJob::Load(&parts, &queue, "2"))).Cancel());
  // As the controller follows a job that was changed.
  turns.insert("2");
  EXPECT_EQ(Settle("2"), "JOB_STATE_CANCELLED");
  EXPECT_EQ(Settle("1"), "JOB_STATE_QUEUED");
  executor.End("j3-1", {});
  EXPECT_EQ(Settle("3"), "JOB_STATE_SUCCEEDED");
  EXPECT_THAT(executor.calls, ElementsAre("start j3-1", "start j1-1"));
  EXPECT_FALSE(queue.IsClearing());
}

TEST_F(LiveJobTest, ATimeoutStopsAJobAtItsMomentAndNotBefore) {
  Submit("1", /*timeout_seconds=*/3600);
  Settle("1");
  now += kHour - 1;
  EXPECT_EQ(Settle("1"), "JOB_STATE_RUNNING");
  now += 1;
  EXPECT_EQ(Settle("1"), "JOB_STATE_CANCELLED");
  EXPECT_THAT(executor.calls, ElementsAre("start j1-1", "stop j1-1"));
}

TEST_F(LiveJobTest, ASpotJobGivesWayAnyNumberOfTimesAndItsTimeoutStandsStillMeanwhile) {
  Submit("1", /*timeout_seconds=*/3600, /*is_spot=*/true);
  for (int other = 2; other < 12; ++other) {
    ASSERT_EQ(Settle("1"), "JOB_STATE_RUNNING");
    now += kMinute;
    Submit(std::to_string(other));
    ASSERT_EQ(Settle("1"), "JOB_STATE_QUEUED");
    ASSERT_EQ(Settle(std::to_string(other)), "JOB_STATE_RUNNING");
    now += kDay;
    executor.End(Format("j{}-1", other), {});
    Settle("1");
  }
  now += (50 * kMinute) - 1;
  EXPECT_EQ(Settle("1"), "JOB_STATE_RUNNING");
  EXPECT_EQ(Must(store->Get<JobRun>(RunNameOf("1"))).retries(), 0);
  now += 1;
  EXPECT_EQ(Settle("1"), "JOB_STATE_CANCELLED");
}

TEST_F(LiveJobTest, ASpotJobThatSucceedsAsItIsToldToGiveWayDoesNotRunAgain) {
  Submit("1", /*timeout_seconds=*/0, /*is_spot=*/true);
  Settle("1");
  Submit("2");
  Must(Must(LiveJob::Load(&parts, &queue, "1"))->Reconcile());
  executor.End("j1-1", {});
  EXPECT_EQ(Settle("1"), "JOB_STATE_SUCCEEDED");
}

TEST_F(LiveJobTest, ARetryWhoseMachineHasGoneWaitsForAnother) {
  queue.SetHosts({{.name = "a", .gpus = {"a/0"}}});
  gpus = 1;
  Submit("1");
  Settle("1");
  queue.SetHosts({});
  executor.End("j1-1", {.cause = supervisor::Exit::Cause::kLost});
  EXPECT_EQ(Settle("1"), "JOB_STATE_QUEUED");
  queue.SetHosts({{.name = "b", .gpus = {"b/0"}}});
  EXPECT_EQ(Settle("1"), "JOB_STATE_RUNNING");
  EXPECT_THAT(Must(store->Get<JobRun>(RunNameOf("1"))).gpus(), ElementsAre("b/0"));
}

TEST_F(LiveJobTest, AnOutageConcludesNothingAndALossStartsOneMoreAttempt) {
  Submit("1");
  Settle("1");
  executor.outage = Unavailable("The engine is down.");
  executor.End("j1-1", {.cause = supervisor::Exit::Cause::kLost});
  Settle("1");
  EXPECT_THAT(executor.calls, ElementsAre("start j1-1"));
  executor.outage = OkStatus();
  EXPECT_EQ(Settle("1"), "JOB_STATE_RUNNING");
  EXPECT_THAT(executor.calls, ElementsAre("start j1-1", "start j1-2"));
}

}  // namespace
}  // namespace shunter::jobs
