#include "executor/kubernetes/sizing.h"

#include "base/testing.h"

namespace shunter::executor {
namespace {

std::vector<PodSize> Sizes(const node::Resources& wanted, int count,
                           const std::vector<ClusterNode>& nodes) {
  node::AttemptSpec spec;
  spec.gang.replicas.assign(count, {.resources = wanted});
  Strings notices;
  return Must(SizePods(spec, nodes, {}, notices));
}

ClusterNode Node(double cpus, const StringMap& labels, const std::string& device) {
  return {.labels = labels, .allocatable = {{"cpu", cpus}, {"memory", 0x1p40}, {device, 4}}};
}

TEST(Sizing, ReadsQuantities) {
  EXPECT_DOUBLE_EQ(ParseQuantity("3920m"), 3.92);
  EXPECT_EQ(ParseQuantity("16Gi"), 0x1p34);
  EXPECT_EQ(ParseQuantity("129e6"), 129e6);
  EXPECT_EQ(ParseQuantity(""), 0);
}

TEST(Sizing, SelectsTheModelAndFitsTheGangOnItsNodes) {
  const std::vector nodes = {
      Node(100, {{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4"}}, "nvidia.com/gpu"),
      Node(10, {{"nvidia.com/gpu.product", "Tesla-T4"}}, "nvidia.com/gpu")};
  const PodSize size =
      Sizes({.cpus = 16, .accelerator = "NVIDIA_TESLA_T4", .gpus = 2}, 2, nodes)[0];
  EXPECT_EQ(size.node_selector, nodes[1].labels);
  EXPECT_EQ(size.millicpus, 4000);
  EXPECT_THAT(Sizes({.accelerator = "NVIDIA_L4", .gpus = 1}, 1, nodes)[0].node_selector, IsEmpty());
}

TEST(Sizing, ASliceOrASmallerCardIsNotTheModelAndTooFewOfItAreNoRefusal) {
  std::vector<ClusterNode> nodes;
  for (const char* product :
       {"A100-SXM4-80GB-MIG-1g.10gb", "A100-SXM4-40GB", "A100-SXM4-40GB", "A100-SXM4-80GB"})
    nodes.push_back(Node(10, {{"nvidia.com/gpu.product", product}}, "nvidia.com/gpu"));
  const node::Resources wanted{.accelerator = "NVIDIA_A100_80GB", .gpus = 4};
  EXPECT_EQ(Sizes(wanted, 1, nodes)[0].node_selector, nodes[3].labels);
  EXPECT_EQ(Sizes(wanted, 2, nodes)[0].node_selector, nodes[1].labels);
}

ClusterNode TaintedNode(const char* cpus, const char* key) {
  return Must(ParseNode(
      {{"spec", {{"taints", {{{"key", key}, {"value", "present"}, {"effect", "NoSchedule"}}}}}},
       {"status", {{"allocatable", {{"cpu", cpus}, {"nvidia.com/gpu", cpus}}}}}}));
}

TEST(Sizing, APodIsSizedForTheNodesWhoseTaintsItTolerates) {
  const std::vector nodes = {TaintedNode("100", "nvidia.com/gpu"),
                             TaintedNode("5", "node.kubernetes.io/unschedulable")};
  const node::AttemptSpec spec{
      .gang = {.replicas = {{.resources = {.cpus = 96, .accelerator = "GPU", .gpus = 8}},
                            {.name = "reducer", .resources = {.cpus = 16}}}}};
  Strings notices;
  std::vector<PodSize> sizes = Must(SizePods(spec, nodes, {}, notices));
  EXPECT_EQ(sizes[0].millicpus, 80'000);
  EXPECT_EQ(sizes[1].millicpus, 4000);

  const node::AttemptSpec lone{.gang = {.replicas = {spec.gang.replicas[1]}}};
  const Json tolerant = {{"spec", {{"tolerations", {{{"operator", "Exists"}}}}}}};
  EXPECT_EQ(Must(SizePods(lone, nodes, tolerant, notices))[0].millicpus, 16'000);
  notices.clear();
  Must(SizePods(lone, {nodes[0]}, {}, notices));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("reducer has a taint that it does not tolerate")));
}

TEST(Sizing, AMappedRequestStandsForAnAutoscalerToMeet) {
  const node::Resources tpu{.machine_type = "ct5lp-hightpu-4t",
                            .cpus = 96,
                            .tpu_chips = 4,
                            .tpu_topology = "2x4",
                            .mapped = true};
  const PodSize size = Sizes(tpu, 2, {Node(2, {}, "pods")})[0];
  EXPECT_EQ(size.millicpus, 96'000);
  EXPECT_EQ(size.node_selector,
            (StringMap{{"cloud.google.com/gke-tpu-accelerator", "tpu-v5-lite-podslice"},
                       {"cloud.google.com/gke-tpu-topology", "2x4"}}));
}

TEST(Sizing, ACardOfTheUsersIsFoundByItsLabelOrRefused) {
  const StringMap labels = {{"nvidia.com/gpu.product", "NVIDIA-GeForce-RTX-4090"}};
  const std::vector<ClusterNode> nodes = {
      {.labels = labels, .allocatable = {{"cpu", 8}, {"memory", 1e10}, {"nvidia.com/gpu", 2}}}};
  EXPECT_EQ(Sizes({.accelerator = "rtx4090", .gpus = 2}, 1, nodes)[0].node_selector, labels);
  EXPECT_THAT(Sizes({.accelerator = "GPU", .gpus = 2}, 1, nodes)[0].node_selector, IsEmpty());
  const node::AttemptSpec other{
      .gang = {.replicas = {{.resources = {.accelerator = "rtx3090", .gpus = 1}}}}};
  Strings notices;
  EXPECT_THAT(MessageOf(SizePods(other, nodes, {}, notices).status()),
              testing::HasSubstr("No node is labelled as having 1 of rtx3090"));
}

}  // namespace
}  // namespace shunter::executor
