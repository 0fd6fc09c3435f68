#include "reduce/client/rebalancer.h"

#include "reduce/client/testing.h"

namespace shunter::reduce {
namespace {

using testing::Each;

// Stands before a reducer, and lets through only so many bytes of sums for each machine.
class FailingPath {
 public:
  // With `cuts` it then hangs up on all. Without, it stays silent.
  FailingPath(Endpoint reducer, std::vector<uint64_t> budgets, bool cuts)
      : reducer_(std::move(reducer)), budgets_(std::move(budgets)), cuts_(cuts) {}
  FailingPath(const FailingPath&) = delete;
  FailingPath& operator=(const FailingPath&) = delete;
  ~FailingPath() { ends_at_ = 0; }

  Endpoint Address() const { return LocalEndpoint(listener_.Get()); }
  bool HasFailed() const { return failed_; }

 private:
  static Nanos Soon() { return SteadyNanos() + 10 * kMillisecond; }
  bool Lasts() const { return SteadyNanos() < ends_at_; }

  void Accept() {
    std::vector<std::jthread> relays;
    while (Lasts()) {
      if (!AwaitReadable(listener_.Get(), Soon())) continue;
      Fd worker = AcceptIfAny(listener_.Get());
      if (!failed_) relays.emplace_back(&FailingPath::Relay, this, std::move(worker));
    }
    shutdown(listener_.Get(), SHUT_RDWR);
  }

  void Relay(const Fd& worker) {
    const Fd reducer = Connect(reducer_, SteadyNanos() + kMinute);
    Hello hello;
    Pass(reducer, worker, sizeof(Greeting));
    ReceiveExactly(worker.Get(), &hello, sizeof hello, SteadyNanos() + kMinute);
    SendExactly(reducer.Get(), BytesOf(hello), SteadyNanos() + kMinute);
    const std::jthread up([&] { Pass(worker, reducer, UINT64_MAX); });
    if (!Pass(reducer, worker, sizeof(Reply) + budgets_.at(hello.rank))) return;
    // The others get a moment to draw ahead.
    if (!failed_.exchange(true) && cuts_) ends_at_ = SteadyNanos() + 50 * kMillisecond;
  }

  // False if it ended first.
  bool Pass(const Fd& from, const Fd& to, uint64_t bytes) const {
    std::string buffer(size_t{64} << 10U, 0);
    while (bytes > 0 && Lasts()) {
      if (!AwaitReadable(from.Get(), Soon())) continue;
      const ssize_t count = recv(from.Get(), buffer.data(), std::min(bytes, buffer.size()), 0);
      if (count <= 0 || !SendExactly(to.Get(), std::string_view(buffer).substr(0, count),
                                     SteadyNanos() + kMinute))
        return false;
      bytes -= count;
    }
    return bytes == 0;
  }

  Endpoint reducer_;
  std::vector<uint64_t> budgets_;
  bool cuts_;
  Fd listener_ = Listen({.host = "127.0.0.1"});
  std::atomic<bool> failed_ = false;
  std::atomic<Nanos> ends_at_ = kNever;
  std::jthread thread_{[this] { Accept(); }};
};

// Each result is spoiled as soon as it has come, and so cannot serve another machine.
void RunInTurn(const std::vector<Case>& cases, Group& group, uint32_t rank) {
  for (const Case& one : cases) Trial(one, group, rank).ExpectPlainResult(group);
}

TEST(RebalancerTest, ReducersMayFailAtAnyByteAndTheBitsStayTheSame) {
  std::mt19937_64 random(9);
  const std::array shapes = {"ab", "abc", "aabb", "abcab"};
  for (size_t round = 0; round < 16; ++round) {
    Cluster cluster(shapes.at(round % shapes.size()), static_cast<int>(1 + random() % 3));
    cluster.settings.silence = 6 * kSecond;
    cluster.settings.threads = static_cast<int>(1 + random() % 2);
    std::list<FailingPath> paths;
    for (Endpoint& reducer : cluster.settings.reducers) {
      if (!paths.empty() && random() % 2 == 0) continue;
      const uint64_t least = random() % 100'000;
      const auto any_budget = [&] { return least + random() % (round % 3 == 0 ? 70 : 300'000); };
      reducer = paths
                    .emplace_back(reducer, std::vector{any_budget(), any_budget(), any_budget()},
                                  round != 5)
                    .Address();
    }
    std::vector<Case> cases(30);
    for (Case& one : cases) {
      const uint64_t count = 5000 + random() % (random() % 8 == 0 ? 100'000 : 10'000);
      one = RandomCase({.count = count, .type = Type::kFloat64}, cluster, random);
    }
    const auto body = random() % 2 == 0 ? RunInTurn : ExpectPlainResults;
    EXPECT_THAT(cluster.Run(std::bind_front(body, std::cref(cases))), Each(""))
        << "round " << round;
    EXPECT_TRUE(paths.front().HasFailed());
  }
}

TEST(RebalancerTest, AMachineThatLeavesFirstHandsOverItsLastSums) {
  std::mt19937_64 random(10);
  Cluster cluster("ab", 1);
  cluster.network = {{.bandwidth = 1e8}, {.bandwidth = 1e9}};
  Endpoint& reducer = cluster.settings.reducers.front();
  const FailingPath path(reducer, {UINT32_MAX, 1000}, true);
  reducer = path.Address();
  const std::vector<Case> cases = {RandomCase({.count = 10'000}, cluster, random)};
  EXPECT_THAT(cluster.Run(std::bind_front(RunInTurn, std::cref(cases))), Each(""));
}

TEST(RebalancerTest, ALostReducerIsUsedAgainOnceItIsBack) {
  Cluster cluster("abc", 2);
  const Endpoint address = cluster.reducers.back().Address();
  const std::string lost = address.Text() + ": lost";
  const auto sum_until = [&](Group& group, bool is_lost) {
    for (int32_t waiting = 1; waiting > 0; SleepFor(10 * kMillisecond)) {
      Sum(group, 100'000);
      waiting = Contains(group.Description(), lost) == is_lost ? 0 : 1;
      group.Start({.input = &waiting, .output = &waiting, .count = 1, .type = Type::kInt32})
          ->Wait();
    }
  };
  EXPECT_THAT(cluster.Run([&](Group& group, uint32_t rank) {
    if (rank == 0) cluster.reducers.pop_back();
    sum_until(group, true);
    if (rank == 0)
      cluster.reducers.emplace_back(Reducer::Options{.listen = address, .secret = "secret"});
    sum_until(group, false);
    Sum(group, 1'000'000);
  }),
              Each(""));
  EXPECT_GT(cluster.reducers.back().Stop().bytes, 0);
}

TEST(RecoveryTest, EachSumThatSomeLackComesFromItsFirstHolder) {
  std::mt19937_64 random(11);
  constexpr uint64_t kUnits = 40;
  for (int round = 0; round < 500; ++round) {
    std::vector<Progress> machines(2 + random() % 3);
    std::vector<std::set<size_t>> holders(kUnits);
    for (size_t machine = 0; machine < machines.size(); ++machine) {
      Progress progress{.started = random() % kUnits * kUnit};
      for (uint64_t at = 0; at < progress.started; at += kUnit) {
        if (random() % 3 == 0) {
          progress.missing.push_back({.from = at, .to = at + kUnit});
        } else {
          holders[at / kUnit].insert(machine);
        }
      }
      machines[machine] = Progress::From(progress.Bytes());
    }
    std::map<uint64_t, size_t> expected;
    for (uint64_t unit = 0; unit < kUnits; ++unit) {
      if (holders[unit].size() % machines.size() != 0)
        expected[unit * kUnit] = *holders[unit].begin();
    }
    std::map<uint64_t, size_t> found;
    const auto handovers = Handovers(machines);
    for (size_t machine = 0; machine < machines.size(); ++machine) {
      for (const Interval& interval : handovers[machine]) {
        for (uint64_t at = interval.from; at < interval.to; at += kUnit) found[at] = machine;
      }
    }
    ASSERT_EQ(found, expected);
  }
}

// Two machines and two reducers, whose links are planned at 1000 bytes a second.
struct WatchedLinks {
  WatchedLinks() { watch.Restart(links, true); }

  RateChanges AfterASecondAt(uint64_t first, uint64_t second) {
    for (Router::Reading& link : links) link.flow_time += kSecond;
    links[0].flow_bytes += first;
    links[1].flow_bytes += second;
    return watch.Changes(links);
  }

  std::vector<Router::Reading> links = {{.target = 2, .planned_rate = 1000},
                                        {.target = 3, .planned_rate = 1000}};
  LinkWatch watch{2, 0, 3, 3 * kSecond};
};

TEST(LinkWatchTest, ALinkIsNamedOnceForEachLastingChange) {
  WatchedLinks watched;
  Strings named;
  for (const uint64_t rate :
       {900, 100, 1000, 600, 500, 450, 440, 2000, 700, 690, 1500, 1600, 1700, 900, 900}) {
    const RateChanges changes = watched.AfterASecondAt(800, rate);
    for (const size_t subject : changes.slower)
      named.push_back(Format("{} down to {}", subject, rate));
    for (const size_t subject : changes.faster)
      named.push_back(Format("{} up to {}", subject, rate));
  }
  EXPECT_THAT(named, testing::ElementsAre("2 down to 500", "2 down to 690", "2 up to 1600"));
}

TEST(LinkWatchTest, AReducerIsNotBlamedForALateMachine) {
  WatchedLinks watched;
  watched.links[0].position = 640;
  EXPECT_THAT(watched.watch.Lost(watched.links, 640, kMinute), testing::IsEmpty());
  EXPECT_THAT(watched.watch.Lost(watched.links, 704, 2 * kSecond), testing::IsEmpty());
  EXPECT_THAT(watched.watch.Lost(watched.links, 704, kSecond), testing::ElementsAre(1));
}

TEST(SurveyScheduleTest, EndlessSuspicionTakesAHundredthOfTheTime) {
  const Network network(3, {.bandwidth = 1e8});
  SurveySchedule schedule(network, 0);
  Nanos taken = 0;
  for (Nanos now = 0; now < 10'000 * kSecond; now += kSecond) {
    schedule.Suspect({1});
    if (schedule.Due(now).empty()) continue;
    schedule.Update(network, now, now + kSecond / 2);
    taken += kSecond / 2;
  }
  EXPECT_NEAR(static_cast<double>(taken) / kSecond, 106, 2);
}

TEST(SurveyScheduleTest, ASlowedReducerIsMeasuredAgainEverMoreRarely) {
  Network network(3, {.bandwidth = 1e8});
  SurveySchedule schedule(network, 0);
  network[2].bandwidth /= 4;
  schedule.Update(network, 0, 0);
  std::vector<Nanos> seconds;
  for (Nanos now = 0; now < 500 * kSecond; now += kSecond) {
    if (schedule.Due(now).contains(2)) seconds.push_back(now / kSecond);
  }
  EXPECT_THAT(seconds, testing::ElementsAre(30, 90, 210, 450));
}

}  // namespace
}  // namespace shunter::reduce
