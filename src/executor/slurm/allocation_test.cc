#include "executor/slurm/allocation.h"

#include "base/testing.h"
#include "executor/slurm/batch_job.h"

namespace shunter::executor {
namespace {

std::vector<SlurmNode> Site() {
  return ParseNodes({"c1|batch*|64|1|(null)|2-00:00:00|n/a",
                     "c2|batch*|32+|1|(null)|2-00:00:00|n/a",
                     "g1|dgx|128|1000000|gpu:a100_80gb:8(S:0,1),shard:64|4:30:00|n/a",
                     "g2|dgx|128|1000000|gpu:a10:2(S:0),gpu:h100:4(S:1)|4:30:00|n/a"});
}

node::AttemptSpec SpecOf(const std::vector<node::Resources>& replicas) {
  node::AttemptSpec spec{
      .path = "/shared/attempts/j1-1", .gang = {.time_limit = 7 * kDay}, .program = "/agent"};
  for (const node::Resources& resources : replicas) {
    spec.gang.replicas.push_back(
        {.name = Format("r{}", spec.gang.replicas.size()), .resources = resources});
  }
  return spec;
}

TEST(Allocation, ReadsSinfoAsSitesHaveIt) {
  const std::vector<SlurmNode> nodes = Site();
  EXPECT_TRUE(nodes[0].in_default_partition);
  EXPECT_EQ(nodes[0].time_limit, 2 * kDay);
  EXPECT_EQ(nodes[1].cpus, 32);
  EXPECT_EQ(nodes[2].time_limit, 270 * kMinute);
  EXPECT_EQ(nodes[3].gres,
            (std::map<std::string, int>{{"gpu", 6}, {"gpu:a10", 2}, {"gpu:h100", 4}}));
}

TEST(Allocation, FindsThePartitionAndTheModelAndPacksWhatMustShareANode) {
  const node::Resources a100{.cpus = 96, .accelerator = "NVIDIA_TESLA_A100", .gpus = 4};
  const node::AttemptSpec spec = SpecOf({{.cpus = 48, .memory_mib = 4096}, a100, a100});
  const Allocation allocation = Must(PlanAllocation(spec, Site(), ""));
  const std::string command = Join(SbatchCommand(spec, allocation, {}), " ");
  EXPECT_THAT(command,
              HasSubstr("--partition=dgx --time=270 --nodes=1 --ntasks=2 --ntasks-per-node=2 "
                        "--cpus-per-task=64 --gres=gpu:a100_80gb:8 : "));
  // The CPU nodes do not count their memory.
  EXPECT_TRUE(
      command.ends_with("--partition=batch --time=270 --nodes=1 --ntasks=1 "
                        "--ntasks-per-node=1 --cpus-per-task=32"));
}

std::string CommandFor(const node::AttemptSpec& spec, const std::vector<SlurmNode>& nodes) {
  return Join(SbatchCommand(spec, Must(PlanAllocation(spec, nodes, "")), {}), " ");
}

TEST(Allocation, AJobWithoutATimeoutGetsAllTheTimeThatThereIs) {
  node::AttemptSpec spec = SpecOf({{}});
  spec.gang.time_limit = kNever;
  const auto command = [&](std::string_view limits) {
    return CommandFor(spec, ParseNodes({Format("c1|batch*|8|1|(null)|{}", limits)}));
  };
  EXPECT_THAT(command("2-00:00:00|1:00:00"), HasSubstr(" --time=2880 "));
  EXPECT_THAT(command("infinite|1:00:00"), HasSubstr(" --time=UNLIMITED "));
  EXPECT_THAT(command("infinite|n/a"), testing::Not(HasSubstr("--time")));
}

TEST(Allocation, MemoryThatIsNoLimitGrowsToTheNodesOrToItsGpusShare) {
  const std::vector<SlurmNode> nodes =
      ParseNodes({"g1|all*|64|800000|gpu:8|infinite|n/a", "g2|all*|64|400000|gpu:4|infinite|n/a"});
  node::Resources unnamed{.cpus = 4, .memory_mib = 15360};
  EXPECT_THAT(CommandFor(SpecOf({unnamed}), nodes), HasSubstr("--mem=15360M"));
  unnamed.memory_is_limit = false;
  EXPECT_THAT(CommandFor(SpecOf({unnamed}), nodes), HasSubstr("--mem=360000M"));
  unnamed.gpus = 2;
  EXPECT_THAT(CommandFor(SpecOf({unnamed}), nodes), HasSubstr("--mem=180000M"));
}

TEST(Allocation, AGpuIsChosenAmongThoseThatCanHoldTheJob) {
  const std::vector<SlurmNode> nodes = ParseNodes(
      {"m1|gpu*|64|1|gpu:a100_3g.40gb:8|infinite|n/a", "s1|gpu*|64|1|gpu:a100_40gb:4|infinite|n/a",
       "l1|gpu*|64|1|gpu:a100_80gb:2|infinite|n/a", "l2|big|64|1|gpu:a100_80gb:8|infinite|n/a",
       "t1|old|64|1|gpu:t4:4|infinite|n/a"});
  // NOLINTBEGIN(modernize-*): a table.
  const struct {
    const char* accelerator;
    size_t replicas;
    std::string partition;
    std::string_view want;
    bool stands_in = false;
  } cases[] = {
      {"NVIDIA_A100_80GB", 1, "", "gpu gpu:a100_80gb"},
      {"NVIDIA_A100_80GB", 2, "", "big gpu:a100_80gb"},
      {"NVIDIA_A100_80GB", 2, "gpu", "gpu gpu:a100_40gb", true},
      {"NVIDIA_A100_80GB", 1, "old", "old gpu", true},
      {"NVIDIA_TESLA_A100", 1, "", "gpu gpu:a100_40gb"},
      {"NVIDIA_TESLA_A100", 3, "", "big gpu:a100_80gb"},
      {"NVIDIA_TESLA_T4", 1, "big", "big gpu", true},
      {"GPU", 1, "", "gpu gpu:a100_40gb"},
  };
  // NOLINTEND(modernize-*)
  for (const auto& c : cases) {
    SCOPED_TRACE(Format("{} of {} in {}", c.replicas, c.accelerator, c.partition));
    const node::AttemptSpec spec =
        SpecOf(std::vector(c.replicas, node::Resources{.accelerator = c.accelerator, .gpus = 2}));
    const Allocation allocation = Must(PlanAllocation(spec, nodes, c.partition));
    EXPECT_EQ(allocation.components[0].partition + " " + allocation.components[0].gres, c.want);
    EXPECT_EQ(allocation.notices.size(), c.stands_in ? 1 : 0);
  }
}

TEST(Allocation, TasksThatShareANodeAreNotHiddenFromEachOthersGpus) {
  const node::Resources a100{.accelerator = "NVIDIA_TESLA_A100", .gpus = 4};
  const node::AttemptSpec spec = SpecOf({a100, a100});
  const std::string script = BatchScript(spec, Must(PlanAllocation(spec, Site(), "")), {});
  EXPECT_THAT(script, HasSubstr("SHUNTER_GPUS_OF_TASK=4"));
  EXPECT_THAT(script, testing::Not(HasSubstr("--gpu-bind")));
}

TEST(Allocation, GivesPyxisTheImageAndItsFolders) {
  node::AttemptSpec spec = SpecOf({{}});
  spec.gang.replicas[0].image = "nvcr.io/a:1";
  spec.binds = {{.source = "/b", .target = "/gcs"},
                {.source = "/p", .target = "/p", .read_only = true}};
  const std::string script =
      BatchScript(spec, Must(PlanAllocation(spec, Site(), "")),
                  {.files = {{"nvcr.io/a:1", {.path = "nvcr.io#a:1", .digest = "sha256:1"}}}});
  EXPECT_THAT(script, HasSubstr("SHUNTER_IMAGE_DIGEST=sha256:1"));
  EXPECT_THAT(script, HasSubstr("--container-image=nvcr.io#a:1"));
  EXPECT_THAT(script, HasSubstr("--container-mounts=/b:/gcs,/p:/p:ro"));
}

}  // namespace
}  // namespace shunter::executor
