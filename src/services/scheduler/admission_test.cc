#include "services/scheduler/admission.h"

#include <random>
#include <set>

#include "base/testing.h"

namespace shunter::scheduler {
namespace {

TEST(AdmitTest, NoJobPassesOneThatWaits) {
  const std::vector<Grant> held = {{.replicas = 2}};
  const std::vector<Demand> queue = {{.replicas = 1}, {.replicas = 2}, {.replicas = 1}};
  EXPECT_EQ(Admit({.replicas = 4}, held, queue).size(), 1);
}

TEST(AdmitTest, AJobThatWantsMoreGpusThanExistWaitsForAllOfThem) {
  const Capacity capacity{.replicas = 8, .gpus = {"0", "1"}};
  const std::vector<Demand> queue = {{.replicas = 1, .gpus = 8}};
  EXPECT_THAT(Admit(capacity, std::vector<Grant>{{.replicas = 1, .gpus = {"1"}}}, queue),
              IsEmpty());
  EXPECT_THAT(Admit(capacity, {}, queue).at(0).gpus, ElementsAre("0", "1"));
}

TEST(AdmitTest, NeverGrantsAGpuTwiceOrPassesTheLimit) {
  std::mt19937 random(1);
  const Capacity capacity{.replicas = 6, .gpus = {"a", "b", "c", "d"}};
  std::vector<Grant> held;
  size_t admitted = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::vector<Demand> queue(2, {.replicas = 1 + static_cast<int>(random() % 4),
                                        .gpus = static_cast<int>(random() % 6)});
    for (const Grant& grant : Admit(capacity, held, queue)) {
      held.push_back(grant);
      ++admitted;
    }
    int replicas = 0;
    std::set<std::string> gpus;
    for (const Grant& grant : held) {
      replicas += grant.replicas;
      for (const std::string& gpu : grant.gpus) ASSERT_TRUE(gpus.insert(gpu).second);
    }
    ASSERT_LE(replicas, capacity.replicas);
    if (!held.empty()) held.erase(held.begin() + static_cast<int>(random() % held.size()));
  }
  EXPECT_GT(admitted, 500);
}

TEST(DealGpusTest, DealsRunsAndSharesOnlyWhenThereAreTooFew) {
  using Dealt = std::vector<Strings>;
  EXPECT_EQ(DealGpus({"0", "1", "2", "3"}, std::vector{2, 0, 2}),
            (Dealt{{"0", "1"}, {}, {"2", "3"}}));
  EXPECT_EQ(DealGpus({"0", "1", "2"}, std::vector{4, 4}), (Dealt{{"0", "1"}, {"2"}}));
  EXPECT_EQ(DealGpus({"0"}, std::vector{2, 2}), (Dealt{{"0"}, {"0"}}));
  EXPECT_EQ(DealGpus({}, std::vector{2}), Dealt(1));
}

}  // namespace
}  // namespace shunter::scheduler
