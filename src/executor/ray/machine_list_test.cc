#include "executor/ray/machine_list.h"

#include <gtest/gtest.h>

#include "executor/ray/bundles.h"

namespace shunter::executor {
namespace {

RayMachine LivingMachine(const std::string& node, const std::string& name, int gpus = 0) {
  return {.node = node, .name = name, .group = "default", .gpus = gpus, .alive = true};
}

TEST(MergeMachines, KeepsALostOneAndDropsOneThatHasLeft) {
  const RayMachines known = {LivingMachine("1", "a"), LivingMachine("2", "b"),
                             LivingMachine("3", "c")};
  // Ray has never heard of the third, as after a restart of its head.
  const RayMachines merged =
      MergeMachines(known, {{.node = "1", .name = "a"}, {.node = "2", .name = "b", .left = true}});
  ASSERT_EQ(merged.size(), 2);
  EXPECT_EQ(merged[0].name + merged[1].name, "ac");
  EXPECT_FALSE(merged[0].alive || merged[1].alive);
}

TEST(MergeMachines, OneThatComesBackIsListedOnceAndGoesOnDraining) {
  RayMachines known = {LivingMachine("1", "a")};
  known[0].draining = true;
  EXPECT_EQ(MergeMachines(known, {LivingMachine("2", "a", 8), LivingMachine("1", "a")}), known);
  const RayMachines merged =
      MergeMachines(known, {LivingMachine("2", "a", 8), {.node = "1", .name = "a"}});
  ASSERT_EQ(merged.size(), 1);
  EXPECT_EQ(merged[0].gpus, 8);
  EXPECT_TRUE(merged[0].alive && merged[0].draining);
}

TEST(PlanBundles, OffersEachReplicaOnlyTheMachinesThatSuitIt) {
  RayMachines machines = {LivingMachine("1", "a"), LivingMachine("2", "b", 2),
                          LivingMachine("3", "c", 2), LivingMachine("4", "d", 2)};
  machines[2].draining = true;
  machines[3].group = "big";
  node::Gang gang{.replicas = {{}, {.resources = {.gpus = 2}}, {.machine = "d"}}};
  const Json list = PlanBundles(gang, machines).list;
  EXPECT_EQ(list.at(0).at("nodes"), Json(Strings{"1", "2", "4"}));
  EXPECT_EQ(list.at(1).at("nodes"), Json(Strings{"2", "4"}));
  EXPECT_EQ(list.at(1).at("resources").at("GPU"), 2);
  EXPECT_EQ(list.at(2).at("nodes"), Json(Strings{"4"}));

  gang.machine_group = "big";
  gang.replicas[1].resources.gpus = 3;
  const RayBundles none = PlanBundles(gang, machines);
  EXPECT_TRUE(none.list.empty());
  EXPECT_TRUE(Contains(none.lack, "of the group big with 3 GPUs"));
}

}  // namespace
}  // namespace shunter::executor
