#include "services/scheduler/policy.h"

#include <random>

#include "base/testing.h"
#include "services/scheduler/testing.h"

namespace shunter::scheduler {
namespace {

class QueuePolicyTest : public testing::Test {
 protected:
  QueuePolicyTest() { state.capacity = CapacityOf({4}); }

  void Submit(const std::string& id, Request request) {
    state.waiting.Add({.id = id,
                       .request = std::make_shared<Request>(std::move(request)),
                       .since = conditions.now,
                       .sequence = ++sequence});
  }
  // The jobs that start, and with a minus those that are evicted.
  Strings Step() {
    const Decision decision = Decide(state, conditions);
    Strings ids;
    for (const auto& [id, gpus] : decision.starts) {
      state.Start(id, gpus, conditions.now);
      ids.push_back(id);
    }
    for (const std::string& id : decision.evictions) {
      state.running.at(id).is_leaving = true;
      ids.push_back("-" + id);
    }
    return ids;
  }
  void Start(const std::string& id, Request request) {
    Submit(id, std::move(request));
    ASSERT_THAT(Step(), ElementsAre(id));
  }
  void End(const std::string& id, Nanos after = kSecond) {
    state.Remove(id, conditions.now += after);
  }
  Reason ReasonOf(const std::string& id) const {
    const std::vector<Place> places = Explain(state, conditions);
    return std::ranges::find(places, state.waiting.Find(id), &Place::job)->reason;
  }

  State state;
  Conditions conditions{.now = 1000 * kDay};
  int64_t sequence = 0;
};

TEST_F(QueuePolicyTest, OnlyAJobThatEndsInTimeOrNeedsNoGpuPasses) {
  Start("running", {.demand = GpusEach(1), .length = kHour});
  Submit("large", {.demand = GpusEach(4)});
  Submit("endless", {.demand = GpusEach(1)});
  Submit("long", {.demand = GpusEach(1), .length = kHour + 1});
  Submit("short", {.demand = GpusEach(1), .length = kHour});
  Submit("cpu", {.demand = GpusEach(0)});
  EXPECT_THAT(Step(), ElementsAre("short", "cpu"));
  EXPECT_EQ(ReasonOf("large"), Reason::kGpus);
  EXPECT_EQ(ReasonOf("long"), Reason::kTurn);
  EXPECT_EQ(Explain(state, conditions).front().start, conditions.now + kHour);
}

TEST_F(QueuePolicyTest, ManyJobsThatWaitForGpusLeaveReplicasToOthers) {
  state.capacity.replicas = 4;
  Start("running", {.demand = GpusEach(4)});
  for (int i = 0; i < 200; ++i) Submit(std::to_string(i), {.demand = GpusEach(1)});
  Start("cpu", {.demand = GpusEach(0)});
}

TEST_F(QueuePolicyTest, APriorityOrdersOnlyItsMembersOwnJobs) {
  Start("first", {.demand = GpusEach(4), .member = "ada"});
  Submit("low", {.demand = GpusEach(4), .member = "ada"});
  Submit("high", {.demand = GpusEach(4), .member = "ada", .priority = 1000});
  Submit("other", {.demand = GpusEach(4), .member = "bob", .priority = -1000});
  End("first");
  EXPECT_THAT(Step(), ElementsAre("other"));
  End("other");
  EXPECT_THAT(Step(), ElementsAre("high"));
}

TEST_F(QueuePolicyTest, ALargeJobThatHasWaitedLongTakesGatheredGpusUnlessItsMemberHasHadFarMore) {
  for (const auto& [wait, priority, first] : {std::tuple(kWaitOfLargeJob, 0, "large"),
                                              {kMinute, 0, "small"},
                                              {kWaitOfLargeJob, 1, "small"}}) {
    Submit("small", {.demand = GpusEach(1), .priority = priority});
    Submit("large", {.demand = GpusEach(4)});
    conditions.now += wait;
    EXPECT_THAT(Step(), ElementsAre(first));
    for (const char* id : {"small", "large"}) End(id);
  }
  state.capacity = CapacityOf({8});
  Start("held", {.demand = GpusEach(4), .member = "ada"});
  Submit("large", {.demand = GpusEach(4), .member = "ada"});
  Submit("small", {.demand = GpusEach(1), .member = "bob"});
  conditions.now += kWaitOfLargeJob;
  EXPECT_THAT(Step(), ElementsAre("small"));
}

TEST_F(QueuePolicyTest, ACapHoldsBackOnlyItsMembersStandardJobs) {
  conditions.max_gpus_of_member = 2;
  Start("first", {.demand = GpusEach(1), .member = "ada"});
  Submit("capped", {.demand = GpusEach(2), .member = "ada"});
  Submit("behind", {.demand = GpusEach(1), .member = "ada"});
  Submit("spot", {.demand = GpusEach(2), .member = "ada", .is_spot = true});
  Submit("other", {.demand = GpusEach(1), .member = "bob"});
  EXPECT_THAT(Step(), ElementsAre("other", "spot"));
  EXPECT_EQ(ReasonOf("behind"), Reason::kCap);
}

TEST_F(QueuePolicyTest, TheYoungestSpotJobGivesWayAndOnlyWhenThatLetsAJobStart) {
  Start("standard", {.demand = GpusEach(1)});
  Start("old", {.demand = GpusEach(1), .is_spot = true});
  conditions.now += kMinute;
  Start("young", {.demand = GpusEach(1), .is_spot = true});
  Submit("large", {.demand = GpusEach(4)});
  EXPECT_THAT(Step(), IsEmpty());
  End("large");
  Submit("pair", {.demand = GpusEach(2)});
  Submit("spot", {.demand = GpusEach(1), .is_spot = true});
  EXPECT_THAT(Step(), ElementsAre("-young"));
  EXPECT_THAT(Step(), IsEmpty());
  EXPECT_EQ(ReasonOf("pair"), Reason::kSpotJobsLeaving);
  End("young");
  EXPECT_THAT(Step(), ElementsAre("pair"));
}

TEST_F(QueuePolicyTest, JobsWaitForPromisedAndForSpareMemoryUnlessNothingRuns) {
  state.capacity.memory_mib = 1000;
  conditions.spare_memory_mib = -1;
  Start("huge", {.demand = {.replicas = 1, .memory_mib = 5000}});
  Submit("named", {.demand = {.replicas = 1, .memory_mib = 1}});
  Submit("plain", {.demand = GpusEach(0)});
  EXPECT_THAT(Step(), IsEmpty());
  EXPECT_EQ(ReasonOf("plain"), Reason::kLowMemory);
  conditions.spare_memory_mib = 100;
  EXPECT_THAT(Step(), ElementsAre("plain"));
  EXPECT_EQ(ReasonOf("named"), Reason::kMemory);
}

TEST_F(QueuePolicyTest, AJobThatWantsMoreGpusThanThisMachineHasWaitsForAllOfThem) {
  Start("small", {.demand = GpusEach(1)});
  Submit("huge", {.demand = GpusEach(8)});
  EXPECT_THAT(Step(), IsEmpty());
  End("small");
  Step();
  EXPECT_THAT(state.running.at("huge").gpus, ElementsAre("0", "1", "2", "3"));
}

TEST_F(QueuePolicyTest, AJobThatNoHostsCanHoldWaitsForThemAndHoldsUpNobody) {
  state.capacity = CapacityOf({2, 2});
  Demand grouped = GpusEach(0);
  grouped.group = "lab";
  Submit("wide", {.demand = GpusEach(3)});
  Submit("grouped", {.demand = grouped});
  Start("pair", {.demand = GpusEach(2, 2)});
  EXPECT_EQ(ReasonOf("wide"), Reason::kNoHost);
  state.capacity.hosts.push_back({.name = "new", .group = "lab", .gpus = {"a", "b", "c"}});
  EXPECT_THAT(Step(), ElementsAre("wide", "grouped"));
}

// Properties of random workloads. A failure names its seed.
class QueuePolicyProperty : public testing::TestWithParam<int> {
 protected:
  int Below(int limit) { return static_cast<int>(random() % limit); }

  std::vector<SimulatedJob> Draw(int count, int members, int most_gpus) {
    std::vector<SimulatedJob> jobs(count);
    Nanos time = 0;
    for (SimulatedJob& job : jobs) {
      job = {.request = {.demand = GpusEach(Below(most_gpus + 1)),
                         .member = std::to_string(Below(members))},
             .arrival = time += Below(20) * kMinute,
             .work = (1 + Below(120)) * kMinute};
    }
    return jobs;
  }

  std::mt19937 random{static_cast<unsigned>(GetParam())};
};

void ExpectPlacedAsAsked(const Running& job, const Capacity& capacity) {
  const Demand& demand = job.request->demand;
  ASSERT_EQ(std::ssize(job.gpus), demand.gpus);
  for (const Strings& own : DealGpus(job.gpus, demand.gpus_by_rank)) {
    EXPECT_TRUE(std::ranges::any_of(capacity.hosts, [&](const Host& host) {
      return (demand.group.empty() || host.group == demand.group) &&
             std::ranges::includes(host.gpus, own);
    }));
  }
}

void ExpectWithinLimits(const Simulation& run) {
  std::set<std::string> gpus;
  std::map<std::string, int> of_member;
  Demand sum;
  for (const auto& [id, job] : run.state.running) {
    ExpectPlacedAsAsked(job, run.state.capacity);
    for (const std::string& gpu : job.gpus) EXPECT_TRUE(gpus.insert(gpu).second);
    sum.replicas += job.request->demand.replicas;
    sum.memory_mib += job.request->demand.memory_mib;
    EXPECT_TRUE(job.request->is_spot || !job.is_leaving);
    if (!job.request->is_spot) of_member[job.request->member] += job.request->demand.gpus;
  }
  for (const auto& [member, count] : of_member) EXPECT_LE(count, run.conditions.max_gpus_of_member);
  EXPECT_LE(sum.replicas, run.state.capacity.replicas);
  EXPECT_LE(sum.memory_mib, run.state.capacity.memory_mib);
}

TEST_P(QueuePolicyProperty, NoLimitIsPassedEveryJobEndsAndTheViewAgrees) {
  Capacity capacity = CapacityOf({4, 4, 2}, /*replicas=*/7);
  capacity.memory_mib = 100;
  capacity.hosts[0].group = capacity.hosts[1].group = "big";
  std::vector<SimulatedJob> jobs = Draw(40, 3, 0);
  for (SimulatedJob& job : jobs) {
    Request& request = job.request;
    request.demand = GpusEach(Below(4), 1 + Below(2));
    request.demand.memory_mib = int64_t{Below(2)} * Below(70);
    request.demand.group = Below(4) == 0 ? "big" : "";
    request.priority = Below(3);
    request.is_spot = Below(4) == 0;
    request.length = Below(2) == 0 ? kNever : job.work * (1 + Below(3));
  }
  Simulation run(capacity, jobs);
  run.conditions.max_gpus_of_member = 6;
  run.on_interval = [&](Nanos) { ExpectWithinLimits(run); };
  run.on_decision = [&](const Decision& decision) {
    const auto places = Explain(run.state, run.conditions);
    EXPECT_EQ(places.size(), run.state.waiting.Size());
    EXPECT_EQ(std::ranges::count(places, Reason::kStarting, &Place::reason),
              std::ssize(decision.starts));
  };
  run.Run();
  EXPECT_EQ(std::ranges::count(run.jobs, kNever, &SimulatedJob::end), 0);
}

TEST_P(QueuePolicyProperty, WithTrueTimeoutsNoJobStartsLaterThanIfNonePassed) {
  std::vector<SimulatedJob> jobs = Draw(50, 1, 8);
  // In seconds, so that no job waits long enough to move up in the order.
  for (SimulatedJob& job : jobs) {
    job.arrival /= 60;
    job.request.length = job.work /= 60;
  }
  Simulation passing(CapacityOf({8}), jobs);
  Simulation in_order(CapacityOf({8}), jobs);
  in_order.is_first_come = true;
  passing.Run();
  in_order.Run();
  int sooner = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    EXPECT_LE(passing.jobs[i].first_start, in_order.jobs[i].first_start) << i;
    sooner += passing.jobs[i].first_start < in_order.jobs[i].first_start ? 1 : 0;
  }
  EXPECT_GT(sooner, 0);
}

TEST_P(QueuePolicyProperty, AStreamOfSmallJobsStarvesNoLargeOne) {
  // Its member holds a GPU throughout, and has other jobs of a higher priority.
  std::vector<SimulatedJob> jobs = {
      {.request = {.demand = GpusEach(1), .member = "0"}, .work = 30 * kDay},
      {.request = {.demand = GpusEach(3), .member = "0"}, .arrival = kHour, .work = kHour}};
  for (Nanos time = kMinute; time < 2 * kDay; time += 20 * kMinute) {
    const Nanos work = (30 + Below(60)) * kMinute;
    jobs.push_back({.request = {.demand = GpusEach(1),
                                .member = std::to_string(Below(3)),
                                .priority = 1,
                                .length = Below(2) == 0 ? kNever : work},
                    .arrival = time,
                    .work = work});
  }
  std::ranges::stable_sort(jobs, {}, &SimulatedJob::arrival);
  Simulation run(CapacityOf({4}), jobs);
  run.Run(2 * kDay);
  const auto large =
      std::ranges::find(run.jobs, 3, [](const auto& job) { return job.request.demand.gpus; });
  EXPECT_LE(large->first_start, large->arrival + kPatience + (6 * kHour));
}

TEST_P(QueuePolicyProperty, MembersWhoAlwaysWaitGetEqualTimeWhateverTheirJobsAndPriorities) {
  std::vector<SimulatedJob> jobs;
  for (const auto& [member, minutes] : {std::pair("long", 180), {"short", 45}}) {
    for (Nanos left = 9 * kDay; left > 0; left -= jobs.back().work) {
      jobs.push_back({.request = {.demand = GpusEach(1), .member = member, .priority = minutes},
                      .work = (minutes + Below(minutes)) * kMinute});
    }
  }
  Simulation run(CapacityOf({4}), jobs);
  std::map<std::string, double> held;
  run.on_interval = [&](Nanos length) {
    for (const auto& [id, job] : run.state.running)
      held[job.request->member] += static_cast<double>(length);
  };
  run.Run(3 * kDay);
  EXPECT_NEAR(held["long"] / (held["long"] + held["short"]), 0.5, 0.08);
}

INSTANTIATE_TEST_SUITE_P(Seeds, QueuePolicyProperty, testing::Range(0, 20));

}  // namespace
}  // namespace shunter::scheduler
