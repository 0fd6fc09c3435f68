#include "reduce/client/group.h"

#include <cfenv>
#include <latch>

#include "reduce/client/testing.h"

namespace shunter::reduce {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

TEST(GroupTest, AnyGroupGivesThePlainBitsForEveryOperation) {
  std::mt19937_64 random(6);
  const std::vector<std::pair<std::string, int>> shapes = {{"a", 0},
                                                           {"a", 1},
                                                           {"ab", 0},
                                                           {"ab", 1},
                                                           {"ab", 5},
                                                           {"abc", 0},
                                                           {"abc", 3},
                                                           {"abcd", 2},
                                                           {"abcde", 1},
                                                           {"abcdefgh", 8},
                                                           {"aa", 0},
                                                           {"aaaaa", 1},
                                                           {"aabb", 0},
                                                           {"aabb", 2},
                                                           {"abab", 1},
                                                           {"abb", 2},
                                                           {"abcab", 3},
                                                           {"aaaaaab", 1},
                                                           {"abcdefghijklmnopq", 2},
                                                           {"abcdefghijklmnopqa", 0}};
  for (const auto& [hosts, reducer_count] : shapes) {
    Cluster cluster(hosts, reducer_count);
    cluster.settings.narrow_wire = random() % 3 == 0;
    cluster.settings.threads = static_cast<int>(1 + random() % 3);
    cluster.network = Network(1 + reducer_count);
    for (Capacity& capacity : *cluster.network) {
      capacity = {.bandwidth = 1e7 * static_cast<double>(1 + random() % 30),
                  .lanes = static_cast<uint32_t>(1 + random() % 2)};
    }
    std::vector<Case> cases;
    for (int kind = 0; kind < kTypes * kOperators; ++kind) {
      const std::array<uint64_t, 6> counts = {
          0, 1, random() % 70, random() % 2000 | 1U, random() % 6000, random() % 20000 | 1U};
      const auto collective = static_cast<Collective>(random() % 5 % 3);
      const uint64_t blocks = collective == Collective::kAllreduce ? 1 : hosts.size();
      cases.push_back(RandomCase({.count = counts.at(random() % counts.size()) / blocks,
                                  .type = static_cast<Type>(kind / kOperators),
                                  .op = static_cast<Operator>(kind % kOperators),
                                  .collective = collective},
                                 cluster, random));
    }
    EXPECT_THAT(cluster.Run(std::bind_front(ExpectPlainResults, std::cref(cases))), Each(""))
        << hosts;
  }
}

TEST(GroupTest, OperationsLongerThanAllSlotsAndRingsGiveThePlainBits) {
  std::mt19937_64 random(8);
  for (const std::string hosts : {"abc", "aaa", "aba"}) {
    Cluster cluster(hosts, 1);
    cluster.settings.threads = 2;
    cluster.network = {{.bandwidth = 1e8, .lanes = 2}, {.bandwidth = 1e8}};
    const std::vector<Case> cases = {
        RandomCase({.count = 400'003, .type = Type::kFloat64}, cluster, random),
        RandomCase({.count = 130'001,
                    .type = Type::kInt64,
                    .op = Operator::kAverage,
                    .collective = Collective::kReduceScatter},
                   cluster, random),
        RandomCase({.count = 130'001, .type = Type::kInt64, .collective = Collective::kAllgather},
                   cluster, random)};
    EXPECT_THAT(cluster.Run(std::bind_front(ExpectPlainResults, std::cref(cases))), Each(""))
        << hosts;
  }
}

TEST(GroupTest, EachMachineSendsItsReducersOneCopy) {
  Cluster cluster("aaabbb", 2);
  EXPECT_THAT(cluster.Run([](Group& group, uint32_t) {
    EXPECT_THAT(group.Description(), testing::StartsWith("6 workers on 2 machines: "));
    Sum(group, 1U << 20U);
  }),
              Each(""));
  EXPECT_EQ(cluster.reducers.front().Stop().bytes + cluster.reducers.back().Stop().bytes,
            4U << 20U);
}

TEST(GroupTest, AMeasuredGroupAgreesOnItsPlanAndSumsMoreThanItsBuffersHold) {
  for (const bool narrow : {false, true}) {
    Cluster cluster("abc", 2);
    cluster.network.reset();
    cluster.settings.threads = 2;
    cluster.settings.narrow_wire = narrow;
    Strings plans(3);
    EXPECT_THAT(cluster.Run([&](Group& group, uint32_t rank) {
      plans[rank] = group.Description();
      std::vector<float> values(8'000'003);
      for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 61 + rank);
      group.Start({.input = values.data(), .output = values.data(), .count = values.size()})
          ->Wait();
      for (size_t i = 0; i < values.size(); ++i) {
        if (values[i] != static_cast<float>(3 * (i % 61) + 3)) FAIL() << "at " << i;
      }
    }),
                Each(""));
    EXPECT_THAT(plans, Each(AllOf(plans[0], HasSubstr("reducer 127.0.0.1"))));
  }
}

TEST(GroupTest, TheCallersRoundingModeChangesNoSum) {
  std::mt19937_64 random(7);
  Cluster cluster("abc", 0);
  std::vector<Case> cases(10);
  for (Case& one : cases) one = RandomCase({.count = 5000}, cluster, random);
  cluster.change_last = [](Settings&) { std::fesetround(FE_UPWARD); };
  EXPECT_THAT(
      cluster.Run([&](Group& group, uint32_t rank) { ExpectPlainResults(cases, group, rank); }),
      Each(""));
}

TEST(GroupTest, ARankMayLeaveTheMomentItHasItsSums) {
  for (int round = 0; round < 12; ++round) {
    EXPECT_THAT(
        Cluster(round % 4 < 2 ? "abcd" : "abab", round % 3).Run([&](Group& group, uint32_t) {
          Sum(group, round % 2 == 0 ? 10 : 1'000'000);
        }),
        Each(""));
  }
}

TEST(GroupTest, RanksThatDisagreeAreAllToldWhoIsOdd) {
  // Sizes that take the same path, and sizes whose paths never meet.
  for (const auto& [hosts, usual, odd] :
       {std::tuple("abcd", 100'000, 100'001), std::tuple("abcd", 100'000, 1),
        std::tuple("abcd", 0, 500'000), std::tuple("abcd", 10, 11), std::tuple("aaaa", 10, 11),
        std::tuple("abab", 100'000, 1), std::tuple("aaba", 65'536, 131'072)}) {
    EXPECT_THAT(Cluster(hosts, 4).Run([&, usual = usual, odd = odd](Group& group, uint32_t rank) {
      Sum(group, 5);
      Sum(group, rank == 2 ? odd : usual);
    }),
                Each(HasSubstr(Format("disagree on operation 2: rank 2 has the sum of {} float32; "
                                      "ranks 0, 1 and 3 have",
                                      odd))));
  }
  EXPECT_THAT(Cluster("abc", 1).Run([](Group& group, uint32_t rank) {
    Sum(group, 50'000, rank == 0 ? Type::kInt32 : Type::kFloat32);
  }),
              Each(HasSubstr("rank 0 has the sum of 50000 int32;")));
  EXPECT_THAT(
      Cluster("ab", 0).Run([](Group& group, uint32_t rank) {
        std::array<float, 3> values{};
        group
            .Start({.input = values.data(),
                    .output = &values.at(rank),
                    .count = 1,
                    .collective = rank == 0 ? Collective::kAllgather : Collective::kReduceScatter})
            ->Wait();
      }),
      Each(HasSubstr("rank 0 has the all-gather of 1 float32; rank 1 has the scattered sum of 1")));
}

TEST(GroupTest, ARankThatLeavesEarlyIsNamedAndTheGroupStaysFailed) {
  for (const char* hosts : {"abc", "aaa", "abb"}) {
    const Strings errors = Cluster(hosts, 1).Run([](Group& group, uint32_t rank) {
      Sum(group, 10);
      if (rank == 1) group.Close();
      const std::string first = ErrorOf([&] { Sum(group, 100'000); });
      EXPECT_EQ(ErrorOf([&] { Sum(group, 1); }), first);
      Sum(group, 1);
    });
    const std::string blame = "Lost rank 1: it left the group before operation 2.";
    EXPECT_THAT(errors, testing::ElementsAre(blame, "The group was closed.", blame));
  }
}

TEST(GroupTest, ALateRankIsAwaitedPastTheSilenceLimitAndUntilTheTimeout) {
  Cluster cluster("abc", 1);
  cluster.settings.silence = 2 * kSecond;
  cluster.settings.timeout = 5 * kSecond;
  std::latch others_failed(2);
  EXPECT_THAT(cluster.Run([&](Group& group, uint32_t rank) {
    if (rank == 1) SleepFor(3 * kSecond);
    EXPECT_EQ(ErrorOf([&] { Sum(group, 100'000); }), "");
    if (rank == 1) others_failed.wait();
    const std::string error = ErrorOf([&] { Sum(group, 100'000); });
    if (rank != 1) others_failed.count_down();
    throw Failed("{}", error);
  }),
              Each(HasSubstr("waited 5s for rank 1 to start operation 2")));
}

Strings ErrorsOfJoining(const std::function<void(Cluster&)>& change) {
  Cluster cluster("abc", 1);
  change(cluster);
  return cluster.Run([](Group&, uint32_t) {});
}

TEST(GroupTest, AGroupThatIsSetUpWronglyNeverForms) {
  const auto with_last = [](const std::function<void(Settings&)>& change) {
    return ErrorsOfJoining([&](Cluster& cluster) { cluster.change_last = change; });
  };
  EXPECT_THAT(with_last([](Settings& own) { own.reducers.clear(); }),
              Each(HasSubstr("rank 2 has no reducers; ranks 0 and 1 have the reducers 127.")));
  EXPECT_THAT(with_last([](Settings& own) { own.narrow_wire = true; }),
              Each(HasSubstr("rank 2 has the wire bfloat16;")));
  EXPECT_THAT(with_last([](Settings& own) { own.size = 4; }),
              Each(HasSubstr("rank 2 has a size of 4")));
  EXPECT_THAT(with_last([](Settings& own) { own.rank = 1; }),
              Each(HasSubstr("Two processes claim rank 1")));
  EXPECT_THAT(ErrorsOfJoining([](Cluster& cluster) { cluster.settings.secret = "another"; }),
              Each(HasSubstr("was refused by reducer 127.0.0.1")));
  EXPECT_THAT(ErrorsOfJoining([](Cluster& cluster) {
                cluster.absent = 1;
                cluster.settings.timeout = 2 * kSecond;
              }),
              Each("The group waited 2s for rank 2 to join."));
  EXPECT_THAT(ErrorsOfJoining([](Cluster& cluster) {
                cluster.reducers.clear();
                cluster.settings.silence = 2 * kSecond;
              }),
              Each(HasSubstr("could not reach reducer 127.0.0.1")));
}

}  // namespace
}  // namespace shunter::reduce
