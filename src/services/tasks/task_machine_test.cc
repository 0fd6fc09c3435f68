#include "services/tasks/task_machine.h"

#include "api/spec/accelerator_presets.h"
#include "base/testing.h"

namespace shunter::tasks {
namespace {

std::string MachineFor(const pipeline::Resources& resources) {
  vertex::WorkerPoolSpec pool;
  pool.mutable_container_spec();
  const Status chosen = ChooseMachine(resources, spec::MachineTable(Config()), pool);
  if (!chosen.ok()) return MessageOf(chosen);
  return Format("{} {} {}", pool.machine_spec().machine_type(),
                pool.machine_spec().accelerator_count(), spec::AcceleratorNameOf(pool));
}

TEST(ChooseMachineTest, TakesTheSmallestThatHoldsTheTask) {
  EXPECT_EQ(MachineFor({}), "e2-standard-4 0 ");
  EXPECT_EQ(MachineFor({.cpu_limit = "500m", .memory_limit = "16G"}), "e2-standard-4 0 ");
  EXPECT_THAT(MachineFor({.cpu_request = "8"}), HasSubstr("-8 0"));
  EXPECT_THAT(MachineFor({.cpu_limit = "4", .memory_limit = "32Gi"}), HasSubstr("-highmem-4 0"));
}

TEST(ChooseMachineTest, GivesAccelerators) {
  EXPECT_EQ(MachineFor({.accelerator_type = "NVIDIA_TESLA_A100", .accelerator_count = "2"}),
            "a2-highgpu-2g 2 NVIDIA_TESLA_A100");
  EXPECT_EQ(MachineFor({.accelerator_type = "NVIDIA_L4"}), "g2-standard-4 1 NVIDIA_L4");
  EXPECT_EQ(MachineFor({.accelerator_type = "nvidia.com/gpu", .accelerator_count = "3"}),
            MachineFor({.accelerator_count = "3"}));
  EXPECT_THAT(MachineFor({.accelerator_count = "3"}), HasSubstr("e2-standard-4 3 "));
  EXPECT_EQ(MachineFor({.accelerator_type = "NVIDIA_L4", .accelerator_count = "0"}),
            "e2-standard-4 0 ");
}

TEST(ChooseMachineTest, SaysWhatNoMachineHas) {
  EXPECT_THAT(MachineFor({.cpu_limit = "5000"}), HasSubstr("No machine has 5000 CPUs"));
  EXPECT_THAT(MachineFor({.accelerator_type = "NVIDIA_TESLA_T4", .accelerator_count = "3"}),
              HasSubstr("with 3 of NVIDIA_TESLA_T4"));
  EXPECT_THAT(MachineFor({.accelerator_type = "abacus"}), HasSubstr("accelerator \"abacus\""));
}

}  // namespace
}  // namespace shunter::tasks
